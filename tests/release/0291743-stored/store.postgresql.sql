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
    result text,
    decided_by text,
    details text
);
CREATE SEQUENCE public.callgate_calls_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.callgate_calls_number_seq OWNED BY public.callgate_calls.number;
CREATE TABLE public.callgate_counters (
    key text NOT NULL,
    total double precision NOT NULL,
    expires double precision NOT NULL
);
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
CREATE TABLE public.callgate_notes (
    number bigint NOT NULL,
    run text NOT NULL,
    id text NOT NULL,
    kind text NOT NULL,
    author text,
    created double precision NOT NULL,
    text text NOT NULL
);
CREATE SEQUENCE public.callgate_notes_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.callgate_notes_number_seq OWNED BY public.callgate_notes.number;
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
    unstored text,
    parent text,
    takeovers integer DEFAULT 0 NOT NULL,
    model text,
    options text,
    variables text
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
ALTER TABLE ONLY public.callgate_notes ALTER COLUMN number SET DEFAULT nextval('public.callgate_notes_number_seq'::regclass);
ALTER TABLE ONLY public.callgate_runs ALTER COLUMN number SET DEFAULT nextval('public.callgate_runs_number_seq'::regclass);
INSERT INTO public.callgate_alembic_version VALUES ('0004');
INSERT INTO public.callgate_calls VALUES (1, 1, 'call_1', 'get_price', 'ok', 0.023834743999941566, 1, false, false, NULL, '{"product":"czajnik"}', '{\"name\":\"Czajnik\",\"sku\":\"K-1\",\"price\":\"99.50\",\"currency\":\"PLN\",\"available\":true,\"quantity\":4}', NULL, '{"value":true}');
INSERT INTO public.callgate_calls VALUES (2, 2, 'call_2', 'hand_off', 'ok', 0.047588476999862905, 1, false, false, NULL, '{"summary":"Paczka jest uszkodzona"}', '{\"ticket\":1,\"status\":\"passed to the shop''s staff\"}', NULL, '{"value":true}');
INSERT INTO public.callgate_calls VALUES (3, 3, 'call_3', 'cancel_order', 'pending', 0, 0, false, false, NULL, '{"order_id":"1001","reason":"other"}', NULL, NULL, '{"approver":"user","description":"Cancel order 1001 (99.50 PLN)? / Anulować zamówienie 1001 (99,50 zł)?"}');
INSERT INTO public.callgate_calls VALUES (4, 4, 'call_4', 'request_return', 'ok', 0.06322795400001269, 1, true, false, NULL, '{"order_id":"1002","reason":"Za małe"}', '{\"order_id\":\"1002\",\"status\":\"return requested\",\"ticket\":2}', 'bob@example.com', '{"approver":"user","description":"Ask to return order 1002 (20.00 PLN)? Reason: Za małe. / Zgłosić zwrot zamówienia 1002 (20,00 zł)? Powód: Za małe.","value":true}');
INSERT INTO public.callgate_calls VALUES (5, 5, 'call_5', 'cancel_order', 'ok', 0.0603099510001357, 1, true, false, NULL, '{"order_id":"1003","reason":"wrong_order"}', '{\"order_id\":\"1003\",\"status\":\"cancelled\",\"reason\":\"wrong_order\",\"confirmed\":false,\"note\":\"Only recorded so far. The staff still have to confirm it.\"}', 'bob@example.com', '{"approver":"user","description":"Cancel order 1003 (5.00 PLN)? Reason: ordered by mistake. / Anulować zamówienie 1003 (5,00 zł)? Powód: pomyłka w zamówieniu.","value":true}');
INSERT INTO public.callgate_counters VALUES ('ef2c5cc8442ba2aa46ca6915085ee9c6', 1, 1798677036.687337);
INSERT INTO public.callgate_counters VALUES ('4b98794f9c8021d5d9d660d165aeee48', 1, 1798677906.703763);
INSERT INTO public.callgate_counters VALUES ('e43954b2194eb354a38a78ebbfb21b51', 4, 1798677066.743571);
INSERT INTO public.callgate_counters VALUES ('22e7231f89dd144abce7aa02575b29e4', 4, 1798677067.449215);
INSERT INTO public.callgate_counters VALUES ('73f0693e1ff1c5aadf716e14b6462b07', 8, 1798677066.744329);
INSERT INTO public.callgate_counters VALUES ('099c3921910f2059d39e86cda669421c', 703, 1798763407.251145);
INSERT INTO public.callgate_counters VALUES ('eec4badcec5e6099d48d1d6c338f7528', 0, 1798763407.251657);
INSERT INTO public.callgate_messages VALUES (1, 1, '{"type":"human","data":{"content":"Ile kosztuje czajnik?","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"2b182df8068646c69240693d3892ae91"}}');
INSERT INTO public.callgate_messages VALUES (2, 1, '{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_ddcdaac6-7b2c-4ee3-84c9-46d7399b8a59","tool_calls":[{"name":"get_price","args":{"product":"czajnik"},"id":"call_1","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (3, 1, '{"type":"ai","data":{"content":"Kosztuje 99,50 zł.","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_be3988fb-682f-41f6-9b4e-bf598ffea681","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (4, 2, '{"type":"human","data":{"content":"Paczka jest uszkodzona","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"56c40edeaf7d49a788acb90187c5f2f5"}}');
INSERT INTO public.callgate_messages VALUES (5, 2, '{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_aeb498aa-2173-4fe9-800c-37d6fa6ca93e","tool_calls":[{"name":"hand_off","args":{"summary":"Paczka jest uszkodzona"},"id":"call_2","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (6, 2, '{"type":"ai","data":{"content":"Przekazane.","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_bc439ce5-6934-4331-8e46-1011dea3ebd8","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (7, 3, '{"type":"human","data":{"content":[{"type":"text","text":"(Meanwhile, the user and the staff wrote:\nStaff: Tu Ewa. Wyślemy nową.\nUser: Dziękuję\n)\n\n"},{"type":"text","text":"Anuluj 1001"}],"additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"f3e404a5bf604728927b48b0b197c282"}}');
INSERT INTO public.callgate_messages VALUES (8, 3, '{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_6d697cd5-4044-4bb4-afbb-792741a8554c","tool_calls":[{"name":"cancel_order","args":{"order_id":"1001","reason":"other"},"id":"call_3","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (9, 4, '{"type":"human","data":{"content":"Zwracam 1002","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"efe084b2b877450e894036ca6591f4d4"}}');
INSERT INTO public.callgate_messages VALUES (10, 4, '{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_c7e0fd28-e82d-4916-89d3-e7bce0aa9fb0","tool_calls":[{"name":"request_return","args":{"order_id":"1002","reason":"Za małe"},"id":"call_4","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (11, 4, '{"type":"ai","data":{"content":"Zgłoszone.","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_f94ebe13-bf03-4cfc-800d-e4667d166164","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (12, 5, '{"type":"human","data":{"content":"Anuluj 1003","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"e49df750ddb141f789305dbe470c0208"}}');
INSERT INTO public.callgate_messages VALUES (13, 5, '{"type":"ai","data":{"content":"","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_6a99ca44-b66d-4780-bfa8-5ffada69fa1e","tool_calls":[{"name":"cancel_order","args":{"order_id":"1003","reason":"wrong_order"},"id":"call_5","type":"tool_call"}],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_messages VALUES (14, 5, '{"type":"ai","data":{"content":"Zapisane.","additional_kwargs":{},"response_metadata":{"finish_reason":null,"origin":"d22b76d2fdf7e97e","callgate":{"provider":"scriptedmodel","model":"scripted","answered_by":"scripted","ending":"stop","unreadable":{}}},"type":"ai","name":null,"id":"lc_5e72b93f-7735-4082-baf6-1fa7f945199e","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}}');
INSERT INTO public.callgate_notes VALUES (1, '86a211a62470ca6367dfa413976ecd93', 'dedab3bf0de92448', 'taken', 'eve', 1798677007.3552146, '');
INSERT INTO public.callgate_notes VALUES (2, '86a211a62470ca6367dfa413976ecd93', 'staff:r1', 'staff', 'eve', 1798677007.3675153, 'Tu Ewa. Wyślemy nową.');
INSERT INTO public.callgate_notes VALUES (3, '86a211a62470ca6367dfa413976ecd93', 'd706854a57734634929b326b7499178f', 'user', NULL, 1798677007.378301, 'Dziękuję');
INSERT INTO public.callgate_notes VALUES (4, '86a211a62470ca6367dfa413976ecd93', 'd1485ed4add4d871', 'returned', 'eve', 1798677007.3938363, '');
INSERT INTO public.callgate_notes VALUES (5, '5e9bda9b752f7d18d1456f4469df140c', '3de57a3cb336ef01', 'taken', 'eve', 1798677007.8380523, '');
INSERT INTO public.callgate_notes VALUES (6, '5e9bda9b752f7d18d1456f4469df140c', 'staff:r1', 'staff', 'eve', 1798677007.8598745, 'Zajmuję się tym.');
INSERT INTO public.callgate_runs VALUES (1, 'b4aa33d41085850461586ee08f28ee41', 'shop', 'ann@example.com', 't1', '74050a6353fd722133fb311fc6880b85', 1798677006.768543, 'done', NULL, 0.12179328799993527, 1, 2, NULL, NULL, NULL, NULL, NULL, 1798677017.248993, NULL, NULL, '{}', NULL, NULL, 0, 'scripted', NULL, NULL);
INSERT INTO public.callgate_runs VALUES (5, '5e9bda9b752f7d18d1456f4469df140c', 'shop', 'bob@example.com', 't1', '128c8201156fadceb6d3a15f553645ad', 1798677007.6506906, 'done', NULL, 0.13902041799997278, 1, 2, NULL, NULL, NULL, NULL, NULL, 1798677017.823273, NULL, NULL, '{}', NULL, NULL, 0, 'scripted', NULL, NULL);
INSERT INTO public.callgate_runs VALUES (2, '86a211a62470ca6367dfa413976ecd93', 'shop', 'ann@example.com', 't1', '74050a6353fd722133fb311fc6880b85', 1798677007.2709827, 'done', NULL, 0.07093149299998913, 1, 2, NULL, NULL, NULL, NULL, NULL, 1798677017.343012, NULL, NULL, '{}', NULL, NULL, 0, 'scripted', NULL, NULL);
INSERT INTO public.callgate_runs VALUES (3, 'dc055ad951cda0dcd5f0d6521d0c142b', 'shop', 'ann@example.com', 't1', '74050a6353fd722133fb311fc6880b85', 1798677007.4058337, 'paused', NULL, 0.03426151000007849, 1, 1, NULL, NULL, NULL, NULL, NULL, 1798677017.441127, NULL, NULL, '{"user":"ann@example.com"}', NULL, NULL, 0, 'scripted', NULL, NULL);
INSERT INTO public.callgate_runs VALUES (4, '7896b6f815499e064158c36efe5d651a', 'shop', 'bob@example.com', 't1', '128c8201156fadceb6d3a15f553645ad', 1798677007.4516258, 'done', NULL, 0.14244997800005876, 1, 2, NULL, NULL, NULL, NULL, NULL, 1798677017.629812, NULL, NULL, '{}', NULL, NULL, 0, 'scripted', NULL, NULL);
SELECT pg_catalog.setval('public.callgate_calls_number_seq', 5, true);
SELECT pg_catalog.setval('public.callgate_messages_number_seq', 14, true);
SELECT pg_catalog.setval('public.callgate_notes_number_seq', 6, true);
SELECT pg_catalog.setval('public.callgate_runs_number_seq', 5, true);
ALTER TABLE ONLY public.callgate_alembic_version
    ADD CONSTRAINT callgate_alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.callgate_calls
    ADD CONSTRAINT callgate_calls_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.callgate_counters
    ADD CONSTRAINT callgate_counters_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.callgate_messages
    ADD CONSTRAINT callgate_messages_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.callgate_notes
    ADD CONSTRAINT callgate_notes_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.callgate_runs
    ADD CONSTRAINT callgate_runs_pkey PRIMARY KEY (number);
CREATE INDEX callgate_calls_decided ON public.callgate_calls USING btree (run) WHERE (decided_by IS NOT NULL);
CREATE INDEX callgate_calls_pending ON public.callgate_calls USING btree (run) WHERE (outcome = 'pending'::text);
CREATE INDEX callgate_calls_run ON public.callgate_calls USING btree (run);
CREATE INDEX callgate_messages_run ON public.callgate_messages USING btree (run);
CREATE UNIQUE INDEX callgate_notes_run ON public.callgate_notes USING btree (run, id);
CREATE INDEX callgate_runs_conversation ON public.callgate_runs USING btree (conversation_key, number);
CREATE UNIQUE INDEX callgate_runs_id ON public.callgate_runs USING btree (id);
CREATE INDEX callgate_runs_parent ON public.callgate_runs USING btree (parent) WHERE (parent IS NOT NULL);
CREATE INDEX callgate_runs_running ON public.callgate_runs USING btree (number) WHERE (status = 'running'::text);
ALTER TABLE ONLY public.callgate_calls
    ADD CONSTRAINT callgate_calls_run_fkey FOREIGN KEY (run) REFERENCES public.callgate_runs(number) ON DELETE CASCADE;
ALTER TABLE ONLY public.callgate_messages
    ADD CONSTRAINT callgate_messages_run_fkey FOREIGN KEY (run) REFERENCES public.callgate_runs(number) ON DELETE CASCADE;
ALTER TABLE ONLY public.callgate_notes
    ADD CONSTRAINT callgate_notes_run_fkey FOREIGN KEY (run) REFERENCES public.callgate_runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.callgate_runs
    ADD CONSTRAINT callgate_runs_parent_fkey FOREIGN KEY (parent) REFERENCES public.callgate_runs(id) ON DELETE CASCADE;
