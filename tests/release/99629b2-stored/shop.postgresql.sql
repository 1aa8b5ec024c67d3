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
    items json NOT NULL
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
    brand text DEFAULT ''::text NOT NULL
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
    created_at timestamp without time zone NOT NULL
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
INSERT INTO public.shop_alembic_version VALUES ('shop_0002');
INSERT INTO public.shop_cancellations VALUES ('1001', 'other', 'de12acc1-5c0c-5e6d-8676-f820280bb840', '2026-12-26 11:41:44.309394');
INSERT INTO public.shop_orders VALUES ('1001', '1001', 'ann@example.com', NULL, 'pending', '99.50', 'PLN', NULL, NULL, '[]');
INSERT INTO public.shop_orders VALUES ('1002', '1002', 'ann@example.com', NULL, 'shipped', '12.00', 'PLN', NULL, NULL, '[]');
INSERT INTO public.shop_products VALUES ('sku:k-1', NULL, NULL, 'K-1', 'Czajnik stalowy', '', '', '', '', false, '99.50', NULL, NULL, NULL, NULL, NULL, 'PLN', false, true, 4, '');
INSERT INTO public.shop_products VALUES ('sku:k-2', NULL, NULL, 'K-2', 'Kubek', '', '', '', '', false, '12.00', NULL, NULL, NULL, NULL, NULL, 'PLN', false, false, 0, '');
INSERT INTO public.shop_state VALUES ('7f3aa67fb7744dfcb8d621030d52d89e', false);
INSERT INTO public.shop_tickets VALUES (1, 'ed02dfe8-918d-5a94-9071-333fbd724e4c', 'ann@example.com', 'Paczka jest uszkodzona', '2026-12-26 11:41:44.348639');
SELECT pg_catalog.setval('public.shop_tickets_id_seq', 1, true);
ALTER TABLE ONLY public.shop_alembic_version
    ADD CONSTRAINT shop_alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.shop_cancellations
    ADD CONSTRAINT shop_cancellations_pkey PRIMARY KEY (order_key);
ALTER TABLE ONLY public.shop_orders
    ADD CONSTRAINT shop_orders_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.shop_products
    ADD CONSTRAINT shop_products_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.shop_state
    ADD CONSTRAINT shop_state_pkey PRIMARY KEY (edition);
ALTER TABLE ONLY public.shop_tickets
    ADD CONSTRAINT shop_tickets_call_key_key UNIQUE (call_key);
ALTER TABLE ONLY public.shop_tickets
    ADD CONSTRAINT shop_tickets_pkey PRIMARY KEY (id);
CREATE INDEX ix_shop_products_parent_key ON public.shop_products USING btree (parent_key);
