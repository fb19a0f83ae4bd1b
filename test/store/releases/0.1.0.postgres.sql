-- The database of release 0.1.0 after one review, with its process killed during a second. Never edit it.
CREATE TABLE public.conversations (
    job_id text NOT NULL,
    key text NOT NULL,
    outcome text NOT NULL
);
CREATE TABLE public.jobs (
    id text NOT NULL,
    kind text NOT NULL,
    lane text NOT NULL,
    tenant text NOT NULL,
    installation text NOT NULL,
    payload text NOT NULL,
    created_at double precision NOT NULL,
    run_at double precision NOT NULL,
    starts double precision NOT NULL,
    failures double precision NOT NULL,
    cancelled double precision NOT NULL,
    lease_until double precision NOT NULL,
    seq bigint NOT NULL,
    head text,
    lease text
);
CREATE SEQUENCE public.jobs_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.jobs_seq_seq OWNED BY public.jobs.seq;
CREATE TABLE public.kysely_migration (
    name character varying(255) NOT NULL,
    "timestamp" character varying(255) NOT NULL
);
CREATE TABLE public.kysely_migration_lock (
    id character varying(255) NOT NULL,
    is_locked integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.marks (
    name text NOT NULL,
    at double precision NOT NULL
);
CREATE TABLE public.pulls (
    lane text NOT NULL,
    tenant text NOT NULL,
    installation text NOT NULL,
    ref text NOT NULL,
    state text NOT NULL,
    running double precision NOT NULL,
    updated_at double precision NOT NULL
);
CREATE TABLE public.repos (
    tenant text NOT NULL,
    kind text NOT NULL,
    installation text NOT NULL,
    turn double precision NOT NULL,
    used_at double precision NOT NULL
);
CREATE TABLE public.runs (
    id text NOT NULL,
    lane text NOT NULL,
    tenant text NOT NULL,
    installation text NOT NULL,
    repo text NOT NULL,
    head text NOT NULL,
    verdict text NOT NULL,
    report text NOT NULL,
    timeline text NOT NULL,
    number double precision NOT NULL,
    started_at double precision NOT NULL,
    ended_at double precision NOT NULL
);
CREATE TABLE public.spend (
    installation text NOT NULL,
    day double precision NOT NULL,
    tokens double precision NOT NULL,
    usd double precision NOT NULL
);
ALTER TABLE ONLY public.jobs ALTER COLUMN seq SET DEFAULT nextval('public.jobs_seq_seq'::regclass);
INSERT INTO public.conversations VALUES ('5b8d132f-d917-4658-8dd6-e3dc93e5d451/0/4d901486487ca619521430930c633acc49868401', '4e317c7d197cb7a5504e7d29b7084048', '{"status":"done","answer":{"summary":"Read the diff.","statements":[]},"filesRead":[],"usage":{"calls":1,"promptTokens":2679,"cachedTokens":0,"completionTokens":16,"cost":null,"estimated":false},"durationMs":65}');
INSERT INTO public.conversations VALUES ('5b8d132f-d917-4658-8dd6-e3dc93e5d451/0/4d901486487ca619521430930c633acc49868401', '385578613a3cba7bd3ecf0f34e902cc8', '{"status":"done","answer":{"summary":"Read the diff.","statements":[]},"filesRead":[],"usage":{"calls":1,"promptTokens":2678,"cachedTokens":0,"completionTokens":16,"cost":null,"estimated":false},"durationMs":126}');
INSERT INTO public.conversations VALUES ('5b8d132f-d917-4658-8dd6-e3dc93e5d451/0/4d901486487ca619521430930c633acc49868401', 'a1ef2b8ee52ebc8222189eee269ff53f', '{"status":"done","answer":{"summary":"Read the diff.","statements":[]},"filesRead":[],"usage":{"calls":1,"promptTokens":2656,"cachedTokens":0,"completionTokens":16,"cost":null,"estimated":false},"durationMs":178}');
INSERT INTO public.conversations VALUES ('5b8d132f-d917-4658-8dd6-e3dc93e5d451/0/4d901486487ca619521430930c633acc49868401', 'c205d25721175480fb36e6532cac7a1d', '{"status":"done","answer":{"summary":"Read the diff.","statements":[]},"filesRead":[],"usage":{"calls":1,"promptTokens":2657,"cachedTokens":0,"completionTokens":16,"cost":null,"estimated":false},"durationMs":201}');
INSERT INTO public.conversations VALUES ('5b8d132f-d917-4658-8dd6-e3dc93e5d451/0/4d901486487ca619521430930c633acc49868401', 'ffbffff860505b1fb64bbcdc3fe4f7d7', '{"status":"done","answer":{"summary":"Read the diff.","statements":[]},"filesRead":[],"usage":{"calls":1,"promptTokens":2657,"cachedTokens":0,"completionTokens":16,"cost":null,"estimated":false},"durationMs":241}');
INSERT INTO public.conversations VALUES ('5b8d132f-d917-4658-8dd6-e3dc93e5d451/0/4d901486487ca619521430930c633acc49868401', '4ecd76951e2ea68b758501f62d07efce', '{"status":"done","answer":{"summary":"Read the diff.","statements":[]},"filesRead":[],"usage":{"calls":1,"promptTokens":2656,"cachedTokens":0,"completionTokens":16,"cost":null,"estimated":false},"durationMs":277}');
INSERT INTO public.jobs VALUES ('5b8d132f-d917-4658-8dd6-e3dc93e5d451/0/4d901486487ca619521430930c633acc49868401', 'work', 'github/5000000011#1', 'github/5000000011', 'github/7001', '{"type":"review","action":"push","head":"4d901486487ca619521430930c633acc49868401","pull":{"forge":"github","installation":"7001","repoId":5000000011,"owner":"acme","repo":"shop","number":1}}', 1798197576050, 1798197576050, 1, 0, 0, 1798197590008, 4, '4d901486487ca619521430930c633acc49868401', '23c1b980-3c74-4098-89a1-c06304d90c3f');
INSERT INTO public.kysely_migration VALUES ('0001-initial', '2026-12-25T11:19:31.932Z');
INSERT INTO public.kysely_migration_lock VALUES ('migration_lock', 0);
INSERT INTO public.marks VALUES ('recovered github', 1798197572385);
INSERT INTO public.pulls VALUES ('github/5000000011#1', 'github/5000000011', 'github/7001', '{"forge":"github","installation":"7001","repoId":5000000011,"owner":"acme","repo":"shop","number":1}', '{"version":1,"revision":3,"report":{"version":1,"base":"a4b4ea0c61bbfed0c5f8e525b999f6a5e3fc38da","head":"bae6f7a8115c01b5a09a7d69a44250172e2b4916","verdict":"blocking","complete":true,"shortfalls":[],"uncommitted":false,"setup":"23d2e0eda2e66e4a","lenses":[{"name":"security","title":"Security","emoji":"🔒"},{"name":"correctness","title":"Correctness","emoji":"🎯"},{"name":"error-handling","title":"Error handling","emoji":"🧯"}],"reviews":[{"model":"fake/alpha","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":203,"usage":{"calls":1,"promptTokens":2611,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"security","verdict":"blocking"},{"model":"fake/alpha","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":236,"usage":{"calls":1,"promptTokens":2632,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"correctness","verdict":"blocking"},{"model":"fake/alpha","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":111,"usage":{"calls":1,"promptTokens":2609,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"error-handling","verdict":"blocking"},{"model":"fake/beta","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":203,"usage":{"calls":1,"promptTokens":2610,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"security","verdict":"blocking"},{"model":"fake/beta","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":210,"usage":{"calls":1,"promptTokens":2632,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"correctness","verdict":"blocking"},{"model":"fake/beta","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":135,"usage":{"calls":1,"promptTokens":2609,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"error-handling","verdict":"blocking"}],"sweep":{"model":"fake/judge","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":122,"usage":{"calls":1,"promptTokens":3708,"cachedTokens":0,"completionTokens":16,"cost":null,"estimated":false}},"files":["src/cart.ts"],"skipped":[],"notes":[],"findings":[{"id":"d4ba3f9d91","number":1,"path":"src/cart.ts","side":"head","line":2,"endLine":2,"quote":"const first = items[0].price;","indent":"  ","severity":"P1","title":"Empty cart throws","body":"With no items, `items[0]` is undefined and `cartTotal` throws a TypeError.","models":["fake/alpha","fake/beta"],"sweep":false,"lenses":["security","correctness","error-handling"],"raisedBy":[{"model":"fake/alpha","lens":"security"},{"model":"fake/alpha","lens":"correctness"},{"model":"fake/alpha","lens":"error-handling"},{"model":"fake/beta","lens":"security"},{"model":"fake/beta","lens":"correctness"},{"model":"fake/beta","lens":"error-handling"}],"status":"confirmed","state":"open","preExisting":false,"firstSeen":"bae6f7a8115c01b5a09a7d69a44250172e2b4916","audit":{"model":"fake/judge","independent":true,"ruling":"confirmed","reasoning":"Traced the callers.","evidence":[{"path":"src/cart.ts","side":"head","line":2,"endLine":2,"quote":"const first = items[0].price;","indent":"  "}]}}],"audit":{"position":"agrees","confidence":"high","confidenceReason":"Every model finished every lens, the auditor swept the change, and every ruling is independent and cites code that exists.","models":["fake/judge"],"filesRead":[],"priorities":["d4ba3f9d91"]},"usage":{"calls":8,"promptTokens":22285,"cachedTokens":0,"completionTokens":491,"cost":null,"estimated":false},"durationMs":460,"models":[{"model":"fake/alpha","verdict":"blocking","durationMs":236,"usage":{"calls":3,"promptTokens":7852,"cachedTokens":0,"completionTokens":213,"cost":null,"estimated":false}},{"model":"fake/beta","verdict":"blocking","durationMs":210,"usage":{"calls":3,"promptTokens":7851,"cachedTokens":0,"completionTokens":213,"cost":null,"estimated":false}}]},"paidHead":"bae6f7a8115c01b5a09a7d69a44250172e2b4916","baseline":{"base":"a4b4ea0c61bbfed0c5f8e525b999f6a5e3fc38da","head":"bae6f7a8115c01b5a09a7d69a44250172e2b4916","setup":"23d2e0eda2e66e4a"},"numbered":1,"spent":{"tokens":22776,"usd":0,"unpriced":true},"commands":[],"ci":{"passed":0,"failed":0,"pending":0},"baseBranch":"main","running":"4d901486487ca619521430930c633acc49868401"}', 1, 1798197576622);
INSERT INTO public.repos VALUES ('github/5000000011', 'arrival', 'github/7001', 3, 1798197576011);
INSERT INTO public.repos VALUES ('github/5000000011', 'work', 'github/7001', 4, 1798197576103);
INSERT INTO public.runs VALUES ('45a0513bbf02', 'github/5000000011#1', 'github/5000000011', 'github/7001', 'acme/shop', 'bae6f7a8115c01b5a09a7d69a44250172e2b4916', 'blocking', '{"version":1,"base":"a4b4ea0c61bbfed0c5f8e525b999f6a5e3fc38da","head":"bae6f7a8115c01b5a09a7d69a44250172e2b4916","verdict":"blocking","complete":true,"shortfalls":[],"uncommitted":false,"setup":"23d2e0eda2e66e4a","lenses":[{"name":"security","title":"Security","emoji":"🔒"},{"name":"correctness","title":"Correctness","emoji":"🎯"},{"name":"error-handling","title":"Error handling","emoji":"🧯"}],"reviews":[{"model":"fake/alpha","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":203,"usage":{"calls":1,"promptTokens":2611,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"security","verdict":"blocking"},{"model":"fake/alpha","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":236,"usage":{"calls":1,"promptTokens":2632,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"correctness","verdict":"blocking"},{"model":"fake/alpha","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":111,"usage":{"calls":1,"promptTokens":2609,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"error-handling","verdict":"blocking"},{"model":"fake/beta","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":203,"usage":{"calls":1,"promptTokens":2610,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"security","verdict":"blocking"},{"model":"fake/beta","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":210,"usage":{"calls":1,"promptTokens":2632,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"correctness","verdict":"blocking"},{"model":"fake/beta","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":135,"usage":{"calls":1,"promptTokens":2609,"cachedTokens":0,"completionTokens":71,"cost":null,"estimated":false},"lens":"error-handling","verdict":"blocking"}],"sweep":{"model":"fake/judge","status":"done","summary":"Read the diff.","unreviewed":[],"durationMs":122,"usage":{"calls":1,"promptTokens":3708,"cachedTokens":0,"completionTokens":16,"cost":null,"estimated":false}},"files":["src/cart.ts"],"skipped":[],"notes":[],"findings":[{"id":"d4ba3f9d91","number":1,"path":"src/cart.ts","side":"head","line":2,"endLine":2,"quote":"const first = items[0].price;","indent":"  ","severity":"P1","title":"Empty cart throws","body":"With no items, `items[0]` is undefined and `cartTotal` throws a TypeError.","models":["fake/alpha","fake/beta"],"sweep":false,"lenses":["security","correctness","error-handling"],"raisedBy":[{"model":"fake/alpha","lens":"security"},{"model":"fake/alpha","lens":"correctness"},{"model":"fake/alpha","lens":"error-handling"},{"model":"fake/beta","lens":"security"},{"model":"fake/beta","lens":"correctness"},{"model":"fake/beta","lens":"error-handling"}],"status":"confirmed","state":"open","preExisting":false,"firstSeen":"bae6f7a8115c01b5a09a7d69a44250172e2b4916","audit":{"model":"fake/judge","independent":true,"ruling":"confirmed","reasoning":"Traced the callers.","evidence":[{"path":"src/cart.ts","side":"head","line":2,"endLine":2,"quote":"const first = items[0].price;","indent":"  "}]}}],"audit":{"position":"agrees","confidence":"high","confidenceReason":"Every model finished every lens, the auditor swept the change, and every ruling is independent and cites code that exists.","models":["fake/judge"],"filesRead":[],"priorities":["d4ba3f9d91"]},"usage":{"calls":8,"promptTokens":22285,"cachedTokens":0,"completionTokens":491,"cost":null,"estimated":false},"durationMs":460,"models":[{"model":"fake/alpha","verdict":"blocking","durationMs":236,"usage":{"calls":3,"promptTokens":7852,"cachedTokens":0,"completionTokens":213,"cost":null,"estimated":false}},{"model":"fake/beta","verdict":"blocking","durationMs":210,"usage":{"calls":3,"promptTokens":7851,"cachedTokens":0,"completionTokens":213,"cost":null,"estimated":false}}]}', '[{"at":1464,"what":"started"},{"at":1748,"what":"reviewed","model":"fake/alpha","lens":"error-handling","durationMs":111,"count":1},{"at":1778,"what":"swept","model":"fake/judge","durationMs":122,"count":0},{"at":1818,"what":"reviewed","model":"fake/beta","lens":"error-handling","durationMs":135,"count":1},{"at":1827,"what":"reviewed","model":"fake/alpha","lens":"security","durationMs":203,"count":1},{"at":1853,"what":"reviewed","model":"fake/alpha","lens":"correctness","durationMs":236,"count":1},{"at":1855,"what":"reviewed","model":"fake/beta","lens":"correctness","durationMs":210,"count":1},{"at":1857,"what":"reviewed","model":"fake/beta","lens":"security","durationMs":203,"count":1},{"at":1888,"what":"ruled","count":1}]', 1, 1798197573071, 1798197574983);
INSERT INTO public.spend VALUES ('github/7001', 20812, 38855, 0);
SELECT pg_catalog.setval('public.jobs_seq_seq', 4, true);
ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT conversations_key PRIMARY KEY (job_id, key);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_id UNIQUE (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.kysely_migration_lock
    ADD CONSTRAINT kysely_migration_lock_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kysely_migration
    ADD CONSTRAINT kysely_migration_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.marks
    ADD CONSTRAINT marks_key PRIMARY KEY (name);
ALTER TABLE ONLY public.pulls
    ADD CONSTRAINT pulls_key PRIMARY KEY (lane);
ALTER TABLE ONLY public.repos
    ADD CONSTRAINT repos_key PRIMARY KEY (tenant, kind, installation);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_key PRIMARY KEY (id);
ALTER TABLE ONLY public.spend
    ADD CONSTRAINT spend_key PRIMARY KEY (installation, day);
CREATE INDEX jobs_by_lane ON public.jobs USING btree (lane);
CREATE INDEX jobs_by_lease ON public.jobs USING btree (lease);
CREATE UNIQUE INDEX jobs_one_per_lane ON public.jobs USING btree (lane, kind) WHERE (lease IS NOT NULL);
CREATE INDEX jobs_running ON public.jobs USING btree (tenant, kind) WHERE (lease IS NOT NULL);
CREATE INDEX pulls_by_installation ON public.pulls USING btree (installation);
CREATE INDEX pulls_by_running ON public.pulls USING btree (running);
CREATE INDEX pulls_by_updated_at ON public.pulls USING btree (updated_at);
CREATE INDEX repos_by_turn ON public.repos USING btree (turn);
CREATE INDEX runs_by_ended_at ON public.runs USING btree (ended_at);
CREATE INDEX runs_by_installation ON public.runs USING btree (installation);
ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT conversations_job FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
