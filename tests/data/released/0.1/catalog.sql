SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;
COMMENT ON EXTENSION vector IS 'vector data type and ivfflat and hnsw access methods';
CREATE FUNCTION public.audit_refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$BEGIN RAISE 'the audit trail is append-only'; END$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.audit (
    number bigint NOT NULL,
    "time" double precision NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    entry text,
    detail json NOT NULL
);
CREATE SEQUENCE public.audit_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.audit_number_seq OWNED BY public.audit.number;
CREATE TABLE public.deliveries (
    event bigint NOT NULL,
    attempts integer NOT NULL,
    due_at double precision NOT NULL
);
CREATE TABLE public.entries (
    number bigint NOT NULL,
    id text NOT NULL,
    source_key text NOT NULL,
    source_url text,
    owner text NOT NULL,
    contact text NOT NULL,
    environment text,
    classification text NOT NULL,
    support_hours text,
    supported_until date,
    lifecycle text NOT NULL,
    sunset date,
    successor text,
    reviewed boolean NOT NULL,
    waiting text,
    registered_by text NOT NULL,
    submitted_by text NOT NULL,
    latest integer NOT NULL,
    served integer,
    latest_digest text NOT NULL,
    rejected_digest text,
    name text NOT NULL,
    folded_name text NOT NULL COLLATE pg_catalog."C",
    description text NOT NULL,
    agent_version text NOT NULL,
    skills json NOT NULL,
    tags json NOT NULL,
    content_digest text NOT NULL,
    trust text NOT NULL,
    signature text NOT NULL,
    signer text,
    proved_by text NOT NULL,
    valid_until double precision,
    withdrawn text,
    drifted boolean NOT NULL,
    health text NOT NULL,
    health_detail text,
    failures integer NOT NULL,
    lane text NOT NULL,
    checked_at double precision,
    due_at double precision,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL,
    version integer NOT NULL
);
CREATE SEQUENCE public.entries_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.entries_number_seq OWNED BY public.entries.number;
CREATE TABLE public.entry_teams (
    entry bigint NOT NULL,
    team text NOT NULL
);
CREATE TABLE public.leases (
    lane text NOT NULL,
    holder text NOT NULL,
    until double precision NOT NULL
);
CREATE TABLE public.revisions (
    entry bigint NOT NULL,
    number integer NOT NULL,
    received_at double precision NOT NULL,
    served_at double precision,
    byte_digest text NOT NULL,
    content_digest text NOT NULL,
    body bytea NOT NULL,
    card json NOT NULL,
    record json NOT NULL,
    findings json NOT NULL,
    trust json NOT NULL,
    route json NOT NULL,
    headers json NOT NULL
);
CREATE TABLE public.search_clock (
    tick bigint NOT NULL
);
CREATE TABLE public.search_embedded (
    entry bigint NOT NULL,
    model text NOT NULL COLLATE pg_catalog."C",
    tick bigint NOT NULL
);
CREATE TABLE public.search_facts (
    entry bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C",
    place integer NOT NULL,
    label text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.search_points (
    entry bigint NOT NULL,
    model text NOT NULL,
    point public.halfvec NOT NULL
);
CREATE TABLE public.search_sources (
    entry bigint NOT NULL,
    digest text NOT NULL,
    skills json NOT NULL,
    passages json NOT NULL
);
CREATE TABLE public.search_texts (
    entry bigint NOT NULL,
    length integer NOT NULL,
    weights text NOT NULL
);
CREATE TABLE public.search_vectors (
    entry bigint NOT NULL,
    points bytea NOT NULL,
    passages bytea NOT NULL
);
ALTER TABLE ONLY public.search_vectors ALTER COLUMN points SET STORAGE MAIN;
ALTER TABLE ONLY public.search_vectors ALTER COLUMN passages SET STORAGE MAIN;
CREATE TABLE public.search_words (
    entry bigint NOT NULL,
    terms tsvector NOT NULL
);
CREATE TABLE public.sessions (
    hash text NOT NULL,
    token text,
    name text NOT NULL,
    roles json NOT NULL,
    teams json NOT NULL,
    expires double precision NOT NULL
);
CREATE TABLE public.settings (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.tokens (
    id text NOT NULL,
    hash text NOT NULL,
    name text NOT NULL,
    roles json NOT NULL,
    teams json NOT NULL,
    created_at double precision NOT NULL,
    expires double precision,
    revoked_at double precision
);
ALTER TABLE ONLY public.audit ALTER COLUMN number SET DEFAULT nextval('public.audit_number_seq'::regclass);
ALTER TABLE ONLY public.entries ALTER COLUMN number SET DEFAULT nextval('public.entries_number_seq'::regclass);
COPY public.alembic_version (version_num) FROM stdin;
0002
\.
COPY public.audit (number, "time", actor, action, entry, detail) FROM stdin;
1	1767225600	admin	registered	w4yejgav5nebvci5	{"source": "http://127.0.0.1:38649", "digest": "sha256:af1dff1590b4756624c8841f2a49c6d23158f62ebcc15d4df8f106bce31937d8", "revision": 1, "owner": "sea", "contact": "sea@acme.dev", "environment": "production", "supportHours": "always", "supportedUntil": "2031-01-01"}
2	1767225600	admin	approved	w4yejgav5nebvci5	{"revision": 1, "digest": "sha256:af1dff1590b4756624c8841f2a49c6d23158f62ebcc15d4df8f106bce31937d8"}
3	1767398400	watcher	change-held	w4yejgav5nebvci5	{"impact": "breaking", "revision": 2, "digest": "sha256:70f3839c5e3ff22ae441e43f04688c0c0794ba84192ccecbf1f5f10c4d45e7be"}
4	1767398400	admin	registered	ab6ouzhq3jxmcewv	{"digest": "sha256:2c38a48ded62218f8735ba10876c917869aebe50ca099c574bb655776f135052", "revision": 1, "owner": "sea", "classification": "restricted", "teams": ["land"]}
5	1767398400	admin	approved	ab6ouzhq3jxmcewv	{"revision": 1, "digest": "sha256:2c38a48ded62218f8735ba10876c917869aebe50ca099c574bb655776f135052"}
6	1767398400	admin	registered	jyp7ep652v24fyqe	{"digest": "sha256:16378f3fdbc471e336cfe18fef2f6e57a37d48e5b005975502fa2bd6ff819b4f", "revision": 1, "owner": "sea", "classification": "public"}
7	1767398400	admin	approved	jyp7ep652v24fyqe	{"revision": 1, "digest": "sha256:16378f3fdbc471e336cfe18fef2f6e57a37d48e5b005975502fa2bd6ff819b4f"}
8	1767398400	admin	deprecated	jyp7ep652v24fyqe	{"sunset": "2031-06-30", "successor": "w4yejgav5nebvci5"}
9	1767398400	admin	registered	m27ve6hlrlvj5mei	{"digest": "sha256:39c5466171d918c2be9a5a602c696a896c489edbd50694468e982f9c7c529edd", "revision": 1, "owner": "sea"}
10	1767398400	admin	approved	m27ve6hlrlvj5mei	{"revision": 1, "digest": "sha256:39c5466171d918c2be9a5a602c696a896c489edbd50694468e982f9c7c529edd"}
11	1767398400	admin	decommissioned	m27ve6hlrlvj5mei	{"comment": "Retired."}
12	1767398400	admin	token-created	\N	{"id": "32ad15821d5a", "name": "reviewer", "roles": ["reviewer"], "teams": []}
13	1767398400	admin	token-created	\N	{"id": "4b4e844c5bd4", "name": "revoked", "roles": ["reader"], "teams": []}
14	1767398400	admin	token-revoked	\N	{"id": "4b4e844c5bd4"}
15	1767398400	admin	exported	\N	{}
16	1767398400	admin	imported	\N	{"entries": 4}
\.
COPY public.deliveries (event, attempts, due_at) FROM stdin;
\.
COPY public.entries (number, id, source_key, source_url, owner, contact, environment, classification, support_hours, supported_until, lifecycle, sunset, successor, reviewed, waiting, registered_by, submitted_by, latest, served, latest_digest, rejected_digest, name, folded_name, description, agent_version, skills, tags, content_digest, trust, signature, signer, proved_by, valid_until, withdrawn, drifted, health, health_detail, failures, lane, checked_at, due_at, created_at, updated_at, version) FROM stdin;
1	w4yejgav5nebvci5	9ac0aa5ad555680d595f691ab9ebeae6059d4cddcba61221769d9bf26d647266	http://127.0.0.1:38649	sea	sea@acme.dev	production	internal	always	2031-01-01	approved	\N	\N	t	breaking	admin	admin	2	1	sha256:70f3839c5e3ff22ae441e43f04688c0c0794ba84192ccecbf1f5f10c4d45e7be	\N	Tide Tables	tide tables	Gives tide times: marées, 潮汐.	2.1.0	["tides"]	["sea"]	sha256:af1dff1590b4756624c8841f2a49c6d23158f62ebcc15d4df8f106bce31937d8	restricted	unsigned	\N	nothing	\N	\N	t	reachable	\N	0	http://127.0.0.1:38649#1	1767398400	1767398468.6333919	1767225600	1767398400	2
2	ab6ouzhq3jxmcewv	29d371272a5230c5c011977e6387345c97595c8c6aa5217cdef3807c3a99d41a	\N	sea		\N	restricted	\N	\N	approved	\N	\N	t	\N	admin	admin	1	1	sha256:2c38a48ded62218f8735ba10876c917869aebe50ca099c574bb655776f135052	\N	Signed Tides	signed tides	Gives tide times.	2.1.0	["tides"]	["sea"]	sha256:2c38a48ded62218f8735ba10876c917869aebe50ca099c574bb655776f135052	trusted	verified	XaTYqmFFvVN5o0z1adUe_WIIe8iCZrqAiiKcD2dZDLU	signature	\N	\N	f	unwatched	\N	0	#2	1767398400	1767399185.570535	1767398400	1767398400	1
3	jyp7ep652v24fyqe	cbd24c1a619ccb919b4f0aeb6da4bc3001af6a745091162d1d78dfdd65ead635	\N	sea		\N	public	\N	\N	deprecated	2031-06-30	w4yejgav5nebvci5	t	\N	admin	admin	1	1	sha256:16378f3fdbc471e336cfe18fef2f6e57a37d48e5b005975502fa2bd6ff819b4f	\N	Old	old	Gives tide times.	2.1.0	["tides"]	["sea"]	sha256:16378f3fdbc471e336cfe18fef2f6e57a37d48e5b005975502fa2bd6ff819b4f	restricted	unsigned	\N	nothing	\N	\N	f	unwatched	\N	0	#3	1767398400	1767480306.8579535	1767398400	1767398400	2
4	m27ve6hlrlvj5mei	m27ve6hlrlvj5mei	\N	sea		\N	internal	\N	\N	decommissioned	\N	\N	t	\N	admin	admin	1	1	sha256:39c5466171d918c2be9a5a602c696a896c489edbd50694468e982f9c7c529edd	\N	Gone	gone	Gives tide times.	2.1.0	["tides"]	["sea"]	sha256:39c5466171d918c2be9a5a602c696a896c489edbd50694468e982f9c7c529edd	restricted	unsigned	\N	nothing	\N	\N	f	unwatched	\N	0	#3	1767398400	\N	1767398400	1767398400	2
\.
COPY public.entry_teams (entry, team) FROM stdin;
2	land
\.
COPY public.leases (lane, holder, until) FROM stdin;
\.
COPY public.revisions (entry, number, received_at, served_at, byte_digest, content_digest, body, card, record, findings, trust, route, headers) FROM stdin;
1	1	1767225600	1767225600	sha256:8b636563c40a236cf89abe4a53004032a5e6965c3ad23ec30628d3524a9fe8ac	sha256:af1dff1590b4756624c8841f2a49c6d23158f62ebcc15d4df8f106bce31937d8	\\x7b226e616d65223a202254696465205461626c6573222c20226465736372697074696f6e223a2022476976657320746964652074696d65733a206d61725c753030653965732c205c75366636655c75366335302e222c202276657273696f6e223a2022322e312e30222c2022737570706f72746564496e7465726661636573223a205b7b2275726c223a202268747470733a2f2f74696465732e61636d652e6465762f613261222c202270726f746f636f6c42696e64696e67223a20224a534f4e525043222c202270726f746f636f6c56657273696f6e223a2022312e30227d5d2c20226361706162696c6974696573223a207b2273747265616d696e67223a20747275657d2c202264656661756c74496e7075744d6f646573223a205b22746578742f706c61696e225d2c202264656661756c744f75747075744d6f646573223a205b22746578742f706c61696e225d2c2022736b696c6c73223a205b7b226964223a20227469646573222c20226e616d65223a20225469646573222c20226465736372697074696f6e223a20224c69737473207468652074696465732e222c202274616773223a205b22736561225d7d5d7d	{"name": "Tide Tables", "description": "Gives tide times: mar\\u00e9es, \\u6f6e\\u6c50.", "supportedInterfaces": [{"url": "https://tides.acme.dev/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}], "version": "2.1.0", "capabilities": {"streaming": true}, "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"], "skills": [{"id": "tides", "name": "Tides", "description": "Lists the tides.", "tags": ["sea"]}]}	{"url": "http://127.0.0.1:38649/.well-known/agent-card.json", "redirects": [], "byteDigest": "sha256:8b636563c40a236cf89abe4a53004032a5e6965c3ad23ec30628d3524a9fe8ac", "contentDigest": "sha256:af1dff1590b4756624c8841f2a49c6d23158f62ebcc15d4df8f106bce31937d8", "generation": "1.0", "agentVersion": "2.1.0", "interfaces": [{"url": "https://tides.acme.dev/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}], "signature": "unsigned", "uncovered": [], "trust": "restricted", "anchor": null, "cache": "miss", "age": 0}	[]	{"decision": "restricted", "reason": "unsigned: the card has no signature; use it for low-risk work only", "anchor": null, "status": "unsigned", "uncovered": [], "signatures": [], "steps": [{"step": "card", "outcome": "pass", "reason": "an A2A 1.0 card with a name and an endpoint"}, {"step": "origin", "outcome": "warn", "reason": "http://127.0.0.1:38649 has no TLS, so nothing proved who answered"}, {"step": "signature", "outcome": "skip", "reason": "the card has no signature"}, {"step": "unsigned-policy", "outcome": "warn", "reason": "unsigned: the card has no signature; use it for low-risk work only"}, {"step": "authorization", "outcome": "skip", "reason": "the agent decides who may call it"}], "hint": "Ask the publisher to sign it, with `cardwright sign`.", "provedBy": "nothing"}	["http://127.0.0.1:38649/.well-known/agent-card.json"]	{"content-type": "application/json"}
1	2	1767398400	\N	sha256:862e7e050b34bf63a57b09a879639194cf7fa5b3b3bc16dffa7e17df37129169	sha256:70f3839c5e3ff22ae441e43f04688c0c0794ba84192ccecbf1f5f10c4d45e7be	\\x7b226e616d65223a202254696465205461626c6573222c20226465736372697074696f6e223a2022476976657320746964652074696d65732e222c202276657273696f6e223a2022322e312e30222c2022737570706f72746564496e7465726661636573223a205b7b2275726c223a202268747470733a2f2f74696465732e61636d652e6465762f613261222c202270726f746f636f6c42696e64696e67223a20224a534f4e525043222c202270726f746f636f6c56657273696f6e223a2022312e30227d5d2c20226361706162696c6974696573223a207b2273747265616d696e67223a20747275657d2c202264656661756c74496e7075744d6f646573223a205b22746578742f706c61696e225d2c202264656661756c744f75747075744d6f646573223a205b22746578742f706c61696e225d2c2022736b696c6c73223a205b7b226964223a202263757272656e7473222c20226e616d65223a20225469646573222c20226465736372697074696f6e223a20224c69737473207468652074696465732e222c202274616773223a205b22736561225d7d5d7d	{"name": "Tide Tables", "description": "Gives tide times.", "supportedInterfaces": [{"url": "https://tides.acme.dev/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}], "version": "2.1.0", "capabilities": {"streaming": true}, "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"], "skills": [{"id": "currents", "name": "Tides", "description": "Lists the tides.", "tags": ["sea"]}]}	{"url": "http://127.0.0.1:38649/.well-known/agent-card.json", "redirects": [], "byteDigest": "sha256:862e7e050b34bf63a57b09a879639194cf7fa5b3b3bc16dffa7e17df37129169", "contentDigest": "sha256:70f3839c5e3ff22ae441e43f04688c0c0794ba84192ccecbf1f5f10c4d45e7be", "generation": "1.0", "agentVersion": "2.1.0", "interfaces": [{"url": "https://tides.acme.dev/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}], "signature": "unsigned", "uncovered": [], "trust": "restricted", "anchor": null, "cache": "miss", "age": 0}	[]	{"decision": "restricted", "reason": "unsigned: the card has no signature; use it for low-risk work only", "anchor": null, "status": "unsigned", "uncovered": [], "signatures": [], "steps": [{"step": "card", "outcome": "pass", "reason": "an A2A 1.0 card with a name and an endpoint"}, {"step": "origin", "outcome": "warn", "reason": "http://127.0.0.1:38649 has no TLS, so nothing proved who answered"}, {"step": "signature", "outcome": "skip", "reason": "the card has no signature"}, {"step": "unsigned-policy", "outcome": "warn", "reason": "unsigned: the card has no signature; use it for low-risk work only"}, {"step": "authorization", "outcome": "skip", "reason": "the agent decides who may call it"}], "hint": "Ask the publisher to sign it, with `cardwright sign`.", "provedBy": "nothing"}	["http://127.0.0.1:38649/.well-known/agent-card.json"]	{"content-type": "application/json"}
2	1	1767398400	1767398400	sha256:82eada37274fdd247ca03a2109986540d9750b803506074c00d5266d50c4f78d	sha256:2c38a48ded62218f8735ba10876c917869aebe50ca099c574bb655776f135052	\\x7b226e616d65223a20225369676e6564205469646573222c20226465736372697074696f6e223a2022476976657320746964652074696d65732e222c202276657273696f6e223a2022322e312e30222c2022737570706f72746564496e7465726661636573223a205b7b2275726c223a202268747470733a2f2f7369676e65642e61636d652e6465762f613261222c202270726f746f636f6c42696e64696e67223a20224a534f4e525043222c202270726f746f636f6c56657273696f6e223a2022312e30227d5d2c20226361706162696c6974696573223a207b2273747265616d696e67223a20747275657d2c202264656661756c74496e7075744d6f646573223a205b22746578742f706c61696e225d2c202264656661756c744f75747075744d6f646573223a205b22746578742f706c61696e225d2c2022736b696c6c73223a205b7b226964223a20227469646573222c20226e616d65223a20225469646573222c20226465736372697074696f6e223a20224c69737473207468652074696465732e222c202274616773223a205b22736561225d7d5d2c20227369676e617475726573223a205b7b2270726f746563746564223a202265794a68624763694f694a46557a49314e694973496d4e68636d5233636d6c6e614851694f6e73694d533477496a6f69633268684d6a55324f6a4a6a4d7a68684e44686b5a5751324d6a49784f4759344e7a4d31596d45784d4467334e6d4d354d5463344e6a6c685a574a6c4e54426a595441354f574d314e7a5269596a59314e5463334e6d59784d7a55774e5449696653776961574630496a6f784e7a59334d6a49314e6a41774c434a72615751694f694a595956525a63573147526e5a57546a56764d486f78595752565a56395853556c6c4f476c44576e4a7851576c7053324e454d6d5261524578564969776964486c77496a6f69536b395452534a39222c20227369676e6174757265223a20227558345f44585566797841745369747543706550794836644b4d38726a66596276634431427253455f5a793366344a4f6337462d55654a4e46327653464132734255495f77434759417976616f6e3451793144456577227d5d7d	{"name": "Signed Tides", "description": "Gives tide times.", "supportedInterfaces": [{"url": "https://signed.acme.dev/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}], "version": "2.1.0", "capabilities": {"streaming": true}, "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"], "skills": [{"id": "tides", "name": "Tides", "description": "Lists the tides.", "tags": ["sea"]}], "signatures": [{"protected": "eyJhbGciOiJFUzI1NiIsImNhcmR3cmlnaHQiOnsiMS4wIjoic2hhMjU2OjJjMzhhNDhkZWQ2MjIxOGY4NzM1YmExMDg3NmM5MTc4NjlhZWJlNTBjYTA5OWM1NzRiYjY1NTc3NmYxMzUwNTIifSwiaWF0IjoxNzY3MjI1NjAwLCJraWQiOiJYYVRZcW1GRnZWTjVvMHoxYWRVZV9XSUllOGlDWnJxQWlpS2NEMmRaRExVIiwidHlwIjoiSk9TRSJ9", "signature": "uX4_DXUfyxAtSituCpePyH6dKM8rjfYbvcD1BrSE_Zy3f4JOc7F-UeJNF2vSFA2sBUI_wCGYAyvaon4Qy1DEew"}]}	{"url": null, "redirects": [], "byteDigest": "sha256:82eada37274fdd247ca03a2109986540d9750b803506074c00d5266d50c4f78d", "contentDigest": "sha256:2c38a48ded62218f8735ba10876c917869aebe50ca099c574bb655776f135052", "generation": "1.0", "agentVersion": "2.1.0", "interfaces": [{"url": "https://signed.acme.dev/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}], "signature": "verified", "uncovered": [], "trust": "trusted", "anchor": "keys.acme", "cache": "miss", "age": 0}	[]	{"decision": "trusted", "reason": "signed by key \\"XaTYqmFFvVN5o0z1adUe_WIIe8iCZrqAiiKcD2dZDLU\\", which keys.acme allows for https://signed.acme.dev", "anchor": "keys.acme", "status": "verified", "uncovered": [], "signatures": [{"status": "verified", "reason": "signed by key \\"XaTYqmFFvVN5o0z1adUe_WIIe8iCZrqAiiKcD2dZDLU\\"", "kid": "XaTYqmFFvVN5o0z1adUe_WIIe8iCZrqAiiKcD2dZDLU", "alg": "ES256", "form": "as-served", "expires": null, "anchor": "acme"}], "steps": [{"step": "card", "outcome": "pass", "reason": "an A2A 1.0 card with a name and an endpoint"}, {"step": "origin", "outcome": "skip", "reason": "not fetched from the agent; judged by its interface's origin, https://signed.acme.dev"}, {"step": "signature", "outcome": "pass", "reason": "valid over the as-served form"}, {"step": "key", "outcome": "pass", "reason": "signed by key \\"XaTYqmFFvVN5o0z1adUe_WIIe8iCZrqAiiKcD2dZDLU\\", which keys.acme allows for https://signed.acme.dev"}, {"step": "authorization", "outcome": "skip", "reason": "the agent decides who may call it"}], "hint": "", "provedBy": "signature"}	[]	{}
3	1	1767398400	1767398400	sha256:5bae698f3bf2416e1e6e8732d5c4eb0ab099128366b98e115c381bd47521d2c0	sha256:16378f3fdbc471e336cfe18fef2f6e57a37d48e5b005975502fa2bd6ff819b4f	\\x7b226e616d65223a20224f6c64222c20226465736372697074696f6e223a2022476976657320746964652074696d65732e222c202276657273696f6e223a2022322e312e30222c2022737570706f72746564496e7465726661636573223a205b7b2275726c223a202268747470733a2f2f74696465732e61636d652e6465762f613261222c202270726f746f636f6c42696e64696e67223a20224a534f4e525043222c202270726f746f636f6c56657273696f6e223a2022312e30227d5d2c20226361706162696c6974696573223a207b2273747265616d696e67223a20747275657d2c202264656661756c74496e7075744d6f646573223a205b22746578742f706c61696e225d2c202264656661756c744f75747075744d6f646573223a205b22746578742f706c61696e225d2c2022736b696c6c73223a205b7b226964223a20227469646573222c20226e616d65223a20225469646573222c20226465736372697074696f6e223a20224c69737473207468652074696465732e222c202274616773223a205b22736561225d7d5d7d	{"name": "Old", "description": "Gives tide times.", "supportedInterfaces": [{"url": "https://tides.acme.dev/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}], "version": "2.1.0", "capabilities": {"streaming": true}, "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"], "skills": [{"id": "tides", "name": "Tides", "description": "Lists the tides.", "tags": ["sea"]}]}	{"url": null, "redirects": [], "byteDigest": "sha256:5bae698f3bf2416e1e6e8732d5c4eb0ab099128366b98e115c381bd47521d2c0", "contentDigest": "sha256:16378f3fdbc471e336cfe18fef2f6e57a37d48e5b005975502fa2bd6ff819b4f", "generation": "1.0", "agentVersion": "2.1.0", "interfaces": [{"url": "https://tides.acme.dev/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}], "signature": "unsigned", "uncovered": [], "trust": "restricted", "anchor": null, "cache": "miss", "age": 0}	[]	{"decision": "restricted", "reason": "unsigned: the card has no signature; use it for low-risk work only", "anchor": null, "status": "unsigned", "uncovered": [], "signatures": [], "steps": [{"step": "card", "outcome": "pass", "reason": "an A2A 1.0 card with a name and an endpoint"}, {"step": "origin", "outcome": "skip", "reason": "not fetched from the agent; judged by its interface's origin, https://tides.acme.dev"}, {"step": "signature", "outcome": "skip", "reason": "the card has no signature"}, {"step": "unsigned-policy", "outcome": "warn", "reason": "unsigned: the card has no signature; use it for low-risk work only"}, {"step": "authorization", "outcome": "skip", "reason": "the agent decides who may call it"}], "hint": "Ask the publisher to sign it, with `cardwright sign`.", "provedBy": "nothing"}	[]	{}
4	1	1767398400	1767398400	sha256:621d60497989bb441da6c7b1a98eeec0aa63c620b65a69bce5a46a1bb3a93e8c	sha256:39c5466171d918c2be9a5a602c696a896c489edbd50694468e982f9c7c529edd	\\x7b226e616d65223a2022476f6e65222c20226465736372697074696f6e223a2022476976657320746964652074696d65732e222c202276657273696f6e223a2022322e312e30222c2022737570706f72746564496e7465726661636573223a205b7b2275726c223a202268747470733a2f2f74696465732e61636d652e6465762f613261222c202270726f746f636f6c42696e64696e67223a20224a534f4e525043222c202270726f746f636f6c56657273696f6e223a2022312e30227d5d2c20226361706162696c6974696573223a207b2273747265616d696e67223a20747275657d2c202264656661756c74496e7075744d6f646573223a205b22746578742f706c61696e225d2c202264656661756c744f75747075744d6f646573223a205b22746578742f706c61696e225d2c2022736b696c6c73223a205b7b226964223a20227469646573222c20226e616d65223a20225469646573222c20226465736372697074696f6e223a20224c69737473207468652074696465732e222c202274616773223a205b22736561225d7d5d7d	{"name": "Gone", "description": "Gives tide times.", "supportedInterfaces": [{"url": "https://tides.acme.dev/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}], "version": "2.1.0", "capabilities": {"streaming": true}, "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"], "skills": [{"id": "tides", "name": "Tides", "description": "Lists the tides.", "tags": ["sea"]}]}	{"url": null, "redirects": [], "byteDigest": "sha256:621d60497989bb441da6c7b1a98eeec0aa63c620b65a69bce5a46a1bb3a93e8c", "contentDigest": "sha256:39c5466171d918c2be9a5a602c696a896c489edbd50694468e982f9c7c529edd", "generation": "1.0", "agentVersion": "2.1.0", "interfaces": [{"url": "https://tides.acme.dev/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}], "signature": "unsigned", "uncovered": [], "trust": "restricted", "anchor": null, "cache": "miss", "age": 0}	[]	{"decision": "restricted", "reason": "unsigned: the card has no signature; use it for low-risk work only", "anchor": null, "status": "unsigned", "uncovered": [], "signatures": [], "steps": [{"step": "card", "outcome": "pass", "reason": "an A2A 1.0 card with a name and an endpoint"}, {"step": "origin", "outcome": "skip", "reason": "not fetched from the agent; judged by its interface's origin, https://tides.acme.dev"}, {"step": "signature", "outcome": "skip", "reason": "the card has no signature"}, {"step": "unsigned-policy", "outcome": "warn", "reason": "unsigned: the card has no signature; use it for low-risk work only"}, {"step": "authorization", "outcome": "skip", "reason": "the agent decides who may call it"}], "hint": "Ask the publisher to sign it, with `cardwright sign`.", "provedBy": "nothing"}	[]	{}
\.
COPY public.search_clock (tick) FROM stdin;
0
\.
COPY public.search_embedded (entry, model, tick) FROM stdin;
1		0
2		0
3		0
4		0
\.
COPY public.search_facts (entry, kind, value, place, label) FROM stdin;
1	skill	tides	0	tides
1	skillName	tides	0	Tides
1	tag	sea	0	sea
1	input	text/plain	0	text/plain
1	output	text/plain	0	text/plain
1	binding	jsonrpc	0	JSONRPC
1	protocolVersion	1.0	0	1.0
1	capability	streaming	-1	streaming
1	scheme	none	-1	none
2	skill	tides	0	tides
2	skillName	tides	0	Tides
2	tag	sea	0	sea
2	input	text/plain	0	text/plain
2	output	text/plain	0	text/plain
2	binding	jsonrpc	0	JSONRPC
2	protocolVersion	1.0	0	1.0
2	capability	streaming	-1	streaming
2	scheme	none	-1	none
3	skill	tides	0	tides
3	skillName	tides	0	Tides
3	tag	sea	0	sea
3	input	text/plain	0	text/plain
3	output	text/plain	0	text/plain
3	binding	jsonrpc	0	JSONRPC
3	protocolVersion	1.0	0	1.0
3	capability	streaming	-1	streaming
3	scheme	none	-1	none
4	skill	tides	0	tides
4	skillName	tides	0	Tides
4	tag	sea	0	sea
4	input	text/plain	0	text/plain
4	output	text/plain	0	text/plain
4	binding	jsonrpc	0	JSONRPC
4	protocolVersion	1.0	0	1.0
4	capability	streaming	-1	streaming
4	scheme	none	-1	none
\.
COPY public.search_points (entry, model, point) FROM stdin;
\.
COPY public.search_sources (entry, digest, skills, passages) FROM stdin;
1	c1f804edd95ab718e433a3d6cdb7d9a948d95b9ada6f863739ffce3fc010582c	[["tides", "Tides", {"tide": 3, "sea": 1, "list": 1}]]	[["Tide Tables", "Gives tide times: mar\\u00e9es, \\u6f6e\\u6c50."], ["Tides", "Lists the tides."]]
2	dbfb8cca2a7e2cf410d48db329bdb4fb843208c0d0d30237c06a396411811d30	[["tides", "Tides", {"tide": 3, "sea": 1, "list": 1}]]	[["Signed Tides", "Gives tide times."], ["Tides", "Lists the tides."]]
3	9ce296ad811fed8b254b86f7594c281e5696914d1360b39522c90a8cd6a8152f	[["tides", "Tides", {"tide": 3, "sea": 1, "list": 1}]]	[["Old", "Gives tide times."], ["Tides", "Lists the tides."]]
4	657942739d0693d1ff545c501dd22a829584124ca0b160c6d3a40ed7c1d4a526	[["tides", "Tides", {"tide": 3, "sea": 1, "list": 1}]]	[["Gone", "Gives tide times."], ["Tides", "Lists the tides."]]
\.
COPY public.search_texts (entry, length, weights) FROM stdin;
1	13	{"tide":3,"tabl":2,"give":1,"time":1,"mare":1,"潮汐":1,"潮":1,"汐":1,"sea":1,"list":1}
2	9	{"tide":3,"sign":2,"give":1,"time":1,"sea":1,"list":1}
3	9	{"tide":3,"old":2,"give":1,"time":1,"sea":1,"list":1}
4	9	{"tide":3,"gone":2,"give":1,"time":1,"sea":1,"list":1}
\.
COPY public.search_vectors (entry, points, passages) FROM stdin;
\.
COPY public.search_words (entry, terms) FROM stdin;
1	'give' 'list' 'mare' 'sea' 'tabl' 'tide' 'time' '§tabl' '§tide' '§§c12e42b9cf99' '汐' '潮' '潮汐'
2	'give' 'list' 'sea' 'sign' 'tide' 'time' '§sign' '§tide' '§§aef814a54ff0'
3	'give' 'list' 'old' 'sea' 'tide' 'time' '§old' '§§cba06b5736fa'
4	'give' 'gone' 'list' 'sea' 'tide' 'time' '§gone' '§§283bb9deef02'
\.
COPY public.sessions (hash, token, name, roles, teams, expires) FROM stdin;
\.
COPY public.settings (name, value) FROM stdin;
policy	ef75ad2775274ef5fae2954ae394c012313888e7e644f3e16d4005d4baa3805e
\.
COPY public.tokens (id, hash, name, roles, teams, created_at, expires, revoked_at) FROM stdin;
32ad15821d5a	b416500b487a8bf38829c3c64fc07ae46fd95a7611d1d06b745368a9bba274db	reviewer	["reviewer"]	[]	1767398400	\N	\N
4b4e844c5bd4	d45024d9158b45d293664b55b6f684c52e71525b3c8e23fba220197bfef7096e	revoked	["reader"]	[]	1767398400	\N	1767398400
\.
SELECT pg_catalog.setval('public.audit_number_seq', 16, true);
SELECT pg_catalog.setval('public.entries_number_seq', 4, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (event);
ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_id_key UNIQUE (id);
ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.entry_teams
    ADD CONSTRAINT entry_teams_pkey PRIMARY KEY (entry, team);
ALTER TABLE ONLY public.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (lane);
ALTER TABLE ONLY public.entries
    ADD CONSTRAINT one_entry_for_a_source UNIQUE (owner, source_key);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (entry, number);
ALTER TABLE ONLY public.search_embedded
    ADD CONSTRAINT search_embedded_pkey PRIMARY KEY (entry);
ALTER TABLE ONLY public.search_facts
    ADD CONSTRAINT search_facts_pkey PRIMARY KEY (entry, kind, value, place, label);
ALTER TABLE ONLY public.search_sources
    ADD CONSTRAINT search_sources_pkey PRIMARY KEY (entry);
ALTER TABLE ONLY public.search_texts
    ADD CONSTRAINT search_texts_pkey PRIMARY KEY (entry);
ALTER TABLE ONLY public.search_vectors
    ADD CONSTRAINT search_vectors_pkey PRIMARY KEY (entry);
ALTER TABLE ONLY public.search_words
    ADD CONSTRAINT search_words_pkey PRIMARY KEY (entry);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
CREATE INDEX audit_by_entry ON public.audit USING btree (entry, number);
CREATE INDEX deliveries_by_due ON public.deliveries USING btree (due_at);
CREATE INDEX entries_by_creation ON public.entries USING btree (created_at, number);
CREATE INDEX entries_by_due ON public.entries USING btree (due_at);
CREATE INDEX entries_by_name ON public.entries USING btree (folded_name, number);
CREATE INDEX entries_by_owner ON public.entries USING btree (owner, folded_name, number);
CREATE INDEX entries_by_signer ON public.entries USING btree (signer);
CREATE INDEX entries_by_update ON public.entries USING btree (updated_at, number);
CREATE INDEX entries_by_waiting ON public.entries USING btree (waiting);
CREATE INDEX search_embedded_by_model ON public.search_embedded USING btree (model, tick);
CREATE INDEX search_facts_by_value ON public.search_facts USING btree (kind, value, entry, place);
CREATE INDEX search_points_by_entry ON public.search_points USING btree (entry);
CREATE INDEX search_words_by_term ON public.search_words USING gin (terms) WITH (gin_pending_list_limit='128');
CREATE TRIGGER audit_no_change BEFORE DELETE OR UPDATE OR TRUNCATE ON public.audit FOR EACH STATEMENT EXECUTE FUNCTION public.audit_refuse();
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_event_fkey FOREIGN KEY (event) REFERENCES public.audit(number);
ALTER TABLE ONLY public.entry_teams
    ADD CONSTRAINT entry_teams_entry_fkey FOREIGN KEY (entry) REFERENCES public.entries(number);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_entry_fkey FOREIGN KEY (entry) REFERENCES public.entries(number);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_token_fkey FOREIGN KEY (token) REFERENCES public.tokens(id);
