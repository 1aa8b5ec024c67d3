SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.shop_alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.shop_cancellations (
    order_key text NOT NULL,
    reason text NOT NULL,
    call_key text,
    created_at timestamp without time zone NOT NULL
);
CREATE TABLE public.shop_notices (
    id text NOT NULL,
    channel text NOT NULL,
    ticket integer,
    order_key text,
    attempts integer NOT NULL,
    due timestamp without time zone NOT NULL
);
CREATE TABLE public.shop_orders (
    key text NOT NULL,
    number text NOT NULL,
    email text NOT NULL,
    account_email text,
    status text NOT NULL,
    total text,
    currency text,
    order_date date,
    delivery_date date,
    items json NOT NULL,
    carrier text,
    tracking_number text,
    tracking_url text
);
CREATE TABLE public.shop_products (
    key text NOT NULL,
    parent_key text,
    source_id text,
    sku text,
    name text NOT NULL,
    alias text NOT NULL,
    options text NOT NULL,
    category text NOT NULL,
    description text NOT NULL,
    hidden boolean NOT NULL,
    price text,
    surcharge text,
    sale_price text,
    sale_percent text,
    sale_starts timestamp without time zone,
    sale_ends timestamp without time zone,
    currency text,
    before_tax boolean NOT NULL,
    available boolean,
    quantity integer,
    brand text DEFAULT ''::text NOT NULL,
    long_description text DEFAULT ''::text NOT NULL,
    attributes json DEFAULT '{}'::json NOT NULL,
    tags text DEFAULT ''::text NOT NULL,
    url text,
    image text
);
CREATE TABLE public.shop_sections (
    source text NOT NULL,
    "position" integer NOT NULL,
    page text NOT NULL,
    title text NOT NULL,
    text text NOT NULL,
    synced boolean NOT NULL
);
CREATE TABLE public.shop_settings (
    name text NOT NULL,
    value json NOT NULL
);
CREATE TABLE public.shop_state (
    edition text NOT NULL,
    demo boolean NOT NULL
);
CREATE TABLE public.shop_tickets (
    id integer NOT NULL,
    call_key text,
    customer text,
    summary text NOT NULL,
    created_at timestamp without time zone NOT NULL,
    kind text DEFAULT 'hand_off'::text NOT NULL,
    order_id text,
    contact text,
    "user" text,
    conversation text,
    run_id text
);
CREATE SEQUENCE public.shop_tickets_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.shop_tickets_id_seq OWNED BY public.shop_tickets.id;
ALTER TABLE ONLY public.shop_tickets ALTER COLUMN id SET DEFAULT nextval('public.shop_tickets_id_seq'::regclass);
INSERT INTO public.shop_alembic_version VALUES ('shop_0003');
INSERT INTO public.shop_cancellations VALUES ('1003', 'wrong_order', '653d3d7c-7fd2-5fd1-ba2e-7ecbcf8ec7da', '2026-12-31 00:30:07.754934');
INSERT INTO public.shop_notices VALUES ('57c49ca5ca93490f8bff1f6689e4bc9f', 'webhook', 1, NULL, 1, '2026-12-31 00:30:37.302271');
INSERT INTO public.shop_notices VALUES ('1c9508bcbf5b4d288688b7c62e9bd6d2', 'webhook', 2, NULL, 1, '2026-12-31 00:30:37.569841');
INSERT INTO public.shop_notices VALUES ('93917c71fcb44908a2e48c83ab7ac529', 'webhook', NULL, '1003', 1, '2026-12-31 00:30:37.762033');
INSERT INTO public.shop_orders VALUES ('1001', '1001', 'ann@example.com', NULL, 'pending', '99.50', 'PLN', NULL, NULL, '[]', NULL, NULL, NULL);
INSERT INTO public.shop_orders VALUES ('1002', '1002', 'bob@example.com', NULL, 'shipped', '20.00', 'PLN', NULL, NULL, '[]', NULL, NULL, NULL);
INSERT INTO public.shop_orders VALUES ('1003', '1003', 'bob@example.com', NULL, 'pending', '5.00', 'PLN', NULL, NULL, '[]', NULL, NULL, NULL);
INSERT INTO public.shop_products VALUES ('sku:k-1', NULL, NULL, 'K-1', 'Czajnik', '', '', '', '', false, '99.50', NULL, NULL, NULL, NULL, NULL, 'PLN', false, true, 4, '', '', '{}', '', NULL, NULL);
INSERT INTO public.shop_sections VALUES ('dostawa.md', 0, 'Dostawa', 'Koszty dostawy', 'Paczkomat kosztuje 12,99 zł.', false);
INSERT INTO public.shop_settings VALUES ('pages_edition', '"5f857b85535b461b9208b3f5ce5c2bcf"');
INSERT INTO public.shop_state VALUES ('bab37716eb00411b84cf7a8b87500ac1', false);
INSERT INTO public.shop_tickets VALUES (1, '39cfc689-61d3-57fa-8983-1e098581f356', 'ann@example.com', 'Paczka jest uszkodzona', '2026-12-31 00:30:07.292597', 'hand_off', NULL, 'ann@example.com', 'ann@example.com', 't1', '86a211a62470ca6367dfa413976ecd93');
INSERT INTO public.shop_tickets VALUES (2, '2f41e56c-f531-5635-b969-76f036aaea15', 'bob@example.com', 'The customer asks to return order 1002. Reason: Za małe', '2026-12-31 00:30:07.561871', 'return', '1002', 'bob@example.com', 'bob@example.com', 't1', '7896b6f815499e064158c36efe5d651a');
SELECT pg_catalog.setval('public.shop_tickets_id_seq', 2, true);
ALTER TABLE ONLY public.shop_alembic_version
    ADD CONSTRAINT shop_alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.shop_cancellations
    ADD CONSTRAINT shop_cancellations_pkey PRIMARY KEY (order_key);
ALTER TABLE ONLY public.shop_notices
    ADD CONSTRAINT shop_notices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.shop_orders
    ADD CONSTRAINT shop_orders_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.shop_products
    ADD CONSTRAINT shop_products_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.shop_sections
    ADD CONSTRAINT shop_sections_pkey PRIMARY KEY (source, "position");
ALTER TABLE ONLY public.shop_settings
    ADD CONSTRAINT shop_settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.shop_state
    ADD CONSTRAINT shop_state_pkey PRIMARY KEY (edition);
ALTER TABLE ONLY public.shop_tickets
    ADD CONSTRAINT shop_tickets_call_key_key UNIQUE (call_key);
ALTER TABLE ONLY public.shop_tickets
    ADD CONSTRAINT shop_tickets_pkey PRIMARY KEY (id);
CREATE INDEX ix_shop_orders_account_email ON public.shop_orders USING btree (account_email);
CREATE INDEX ix_shop_orders_email ON public.shop_orders USING btree (email);
CREATE INDEX ix_shop_products_parent_key ON public.shop_products USING btree (parent_key);
