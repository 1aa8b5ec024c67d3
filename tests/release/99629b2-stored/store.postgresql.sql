SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.callgate_alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.callgate_calls (
    number bigint NOT NULL,
    run bigint NOT NULL,
    id text NOT NULL,
    name text NOT NULL,
    outcome text NOT NULL,
    seconds double precision NOT NULL,
    attempts integer NOT NULL,
    approved boolean NOT NULL,
    edited boolean NOT NULL,
    deadline double precision,
    arguments text NOT NULL,
    result text
);
CREATE SEQUENCE public.callgate_calls_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.callgate_calls_number_seq OWNED BY public.callgate_calls.number;
CREATE TABLE public.callgate_messages (
    number bigint NOT NULL,
    run bigint NOT NULL,
    body text NOT NULL
);
CREATE SEQUENCE public.callgate_messages_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.callgate_messages_number_seq OWNED BY public.callgate_messages.number;
CREATE TABLE public.callgate_runs (
    number bigint NOT NULL,
    id text NOT NULL,
    agent text NOT NULL,
    user_id text,
    conversation text,
    conversation_key text,
    created double precision NOT NULL,
    status text NOT NULL,
    reason text,
    seconds double precision NOT NULL,
    call_count integer NOT NULL,
    requests integer NOT NULL,
    input_tokens bigint,
    output_tokens bigint,
    total_tokens bigint,
    cost text,
    hold text,
    held_until double precision,
    tool_choice text,
    offered text,
    context text NOT NULL,
    unstored text
);
CREATE SEQUENCE public.callgate_runs_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.callgate_runs_number_seq OWNED BY public.callgate_runs.number;
ALTER TABLE ONLY public.callgate_calls ALTER COLUMN number SET DEFAULT nextval('public.callgate_calls_number_seq'::regclass);
ALTER TABLE ONLY public.callgate_messages ALTER COLUMN number SET DEFAULT nextval('public.callgate_messages_number_seq'::regclass);
ALTER TABLE ONLY public.callgate_runs ALTER COLUMN number SET DEFAULT nextval('public.callgate_runs_number_seq'::regclass);
INSERT INTO public.callgate_alembic_version VALUES ('0002');
INSERT INTO public.callgate_calls VALUES (2, 1, 'call_2', 'nope', 'refused', 0, 0, false, false, NULL, '{}', '{\"error\": \"There is no tool ''nope''. Available tools: refund, send_mail, find_ticket.\", \"code\": \"UNKNOWN_TOOL\"}');
INSERT INTO public.callgate_calls VALUES (1, 1, 'call_1', 'find_ticket', 'ok', 0.0008978230002867349, 1, false, false, NULL, '{}', 'T-7');
INSERT INTO public.callgate_calls VALUES (3, 2, 'call_3', 'send_mail', 'error', 0.008494848999816895, 1, false, false, NULL, '{"text":"breaks"}', '{\"error\": \"The tool failed with an internal error, maybe after taking effect. Do not try it again.\", \"code\": \"INTERNAL_ERROR\"}');
INSERT INTO public.callgate_calls VALUES (4, 2, 'call_4', 'refund', 'pending', 0, 0, false, false, NULL, '{"amount":5}', NULL);
INSERT INTO public.callgate_messages VALUES (1, 1, '{"type":"human","data":{"content":"Znajdź moje zgłoszenie","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"lc_0239f604-fe35-40a9-a9de-dc2db3f4494c"}}');
INSERT INTO public.callgate_messages VALUES (2, 1, '{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_3eb08da3-635b-4ca7-acf2-41e211095892","tool_calls":[{"name":"find_ticket","args":{},"id":"call_1","type":"tool_call"},{"name":"nope","args":{},"id":"call_2","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (3, 1, '{"type":"ai","data":{"content":"Znalazłem.","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_8b9f7b1a-2b31-4f48-b066-1186e98b5368","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (4, 2, '{"type":"human","data":{"content":"Refund me","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"lc_b93b6d72-9a97-4ac2-b7b2-f93d9cc7b67f"}}');
INSERT INTO public.callgate_messages VALUES (5, 2, '{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_fd14ce51-b9e3-4bf8-8261-c3e4b484b28e","tool_calls":[{"name":"send_mail","args":{"text":"breaks"},"id":"call_3","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (6, 2, '{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_ec8782a9-c4e2-4c80-ae44-767c3fc591ed","tool_calls":[{"name":"refund","args":{"amount":5},"id":"call_4","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_runs VALUES (1, 'bec6248b840f3953', 'bank', 'ann', 'c', 'bb9c865e104782d0d8b8459bbcc17780', 1798285302.7421584, 'done', NULL, 0.21711561999973128, 2, 2, NULL, NULL, NULL, NULL, NULL, 1798285312.97773, NULL, NULL, '{}', NULL);
INSERT INTO public.callgate_runs VALUES (2, '8831b375a0d712a6', 'bank', 'ann', 'c', 'bb9c865e104782d0d8b8459bbcc17780', 1798285302.9849622, 'paused', NULL, 0.17298046100040665, 2, 2, NULL, NULL, NULL, NULL, NULL, 1798285313.173724, NULL, NULL, '{"user":"ann"}', NULL);
SELECT pg_catalog.setval('public.callgate_calls_number_seq', 4, true);
SELECT pg_catalog.setval('public.callgate_messages_number_seq', 6, true);
SELECT pg_catalog.setval('public.callgate_runs_number_seq', 2, true);
ALTER TABLE ONLY public.callgate_alembic_version
    ADD CONSTRAINT callgate_alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.callgate_calls
    ADD CONSTRAINT callgate_calls_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.callgate_messages
    ADD CONSTRAINT callgate_messages_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.callgate_runs
    ADD CONSTRAINT callgate_runs_pkey PRIMARY KEY (number);
CREATE INDEX callgate_calls_pending ON public.callgate_calls USING btree (run) WHERE (outcome = 'pending'::text);
CREATE INDEX callgate_calls_run ON public.callgate_calls USING btree (run);
CREATE INDEX callgate_messages_run ON public.callgate_messages USING btree (run);
CREATE INDEX callgate_runs_conversation ON public.callgate_runs USING btree (conversation_key, number);
CREATE UNIQUE INDEX callgate_runs_id ON public.callgate_runs USING btree (id);
ALTER TABLE ONLY public.callgate_calls
    ADD CONSTRAINT callgate_calls_run_fkey FOREIGN KEY (run) REFERENCES public.callgate_runs(number) ON DELETE CASCADE;
ALTER TABLE ONLY public.callgate_messages
    ADD CONSTRAINT callgate_messages_run_fkey FOREIGN KEY (run) REFERENCES public.callgate_runs(number) ON DELETE CASCADE;
