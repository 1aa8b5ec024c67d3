"""Images in a message, whether as OpenAI's blocks, LangChain's or Anthropic's."""

from langchain_core.messages import BaseMessage

_LEFT_OUT = "[An image is left out here, as you cannot be shown it.]"


def has_images(message: BaseMessage) -> bool:
    return isinstance(message.content, list) and any(map(_is_image, message.content))


def spelled_out(message: BaseMessage) -> BaseMessage:
    """LangChain lets `image_url` be a bare address, which hardly any provider takes."""
    blocks = [
        {**block, "image_url": {"url": block["image_url"]}}
        if isinstance(block, dict) and isinstance(block.get("image_url"), str)
        else block
        for block in message.content
    ]
    return message.model_copy(update={"content": blocks})


def without_images(message: BaseMessage) -> BaseMessage:
    if not has_images(message):
        return message
    return message.model_copy(update={"content": f"{message.text}\n{_LEFT_OUT}".lstrip()})


def _is_image(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") in ("image", "image_url", "input_image")
