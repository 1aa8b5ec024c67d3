// Drives the service with AG-UI's own client, which checks every event. Prints what it saw.
import { HttpAgent } from "@ag-ui/client";

const [url, token] = process.argv.slice(2);
const agent = new HttpAgent({ url, threadId: "t1", headers: { Authorization: `Bearer ${token}` } });
const outcomes = [];

// The client accepts a stream that breaks off, so the last event is checked here.
async function run(text, resume) {
  if (text) agent.addMessage({ id: `m${outcomes.length}`, role: "user", content: text });
  let last;
  await agent.runAgent({ resume }, { onEvent: ({ event }) => void (last = event) });
  if (last.type !== "RUN_FINISHED") throw new Error(JSON.stringify(last));
  outcomes.push(last.outcome.type);
  return last.outcome.interrupts?.[0];
}

await run("price lamp");
const first = await run("cancel 7");
await run(null, [{ interruptId: first.id, status: "resolved", payload: { approved: true } }]);
const second = await run("cancel 8");
await run("Never mind", [{ interruptId: second.id, status: "cancelled" }]);
await run();

const spoken = agent.messages.filter(
  ({ role, content }) => ["user", "assistant"].includes(role) && content,
);
console.log(
  JSON.stringify({ outcomes, asked: first.message, texts: spoken.map(({ content }) => content) }),
);
