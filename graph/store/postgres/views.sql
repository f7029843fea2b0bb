-- The views read only the readable copies, which hold no personal value and no message. They run with
-- their owner's rights, so their readers need none on the tables.

create view precept.decisions as
select r.tenant, d.id, d.revision, r.time, d.action, d.args::jsonb as args, d.principal, d.agent, d.task, coalesce(d.dry_run, false) as dry_run,
  d.verdict, d.observed_verdict, d.shadow_verdict, d.redeems, coalesce(d.about, '{}') as about
from precept_store.records r, json_to_record(r.readable::json) as d (
  id text, revision bigint, action text, args text, principal text, agent text, task text, dry_run boolean,
  verdict text, observed_verdict text, shadow_verdict text, redeems text, about text[])
where r.label = 'Decision';

create view precept.reasons as
select r.tenant, d.id as decision_id, d.revision, r.time, x.position::int, x.kind, x.code, x.policy, x.version, x.rule, coalesce(x.floor, false) as floor
from precept_store.records r, json_to_record(r.readable::json) as d (id text, revision bigint, reasons json),
  rows from (json_to_recordset(d.reasons) as (kind text, code text, policy text, version bigint, rule text, floor boolean))
    with ordinality as x (kind, code, policy, version, rule, floor, position)
where r.label = 'Decision';

create view precept.outcomes as
select r.tenant, o.decision_revision, o.revision, r.time, o.action, o.status, o.cost, o.record
from precept_store.records r, json_to_record(r.readable::json) as o (decision_revision bigint, revision bigint, action text, status text, cost text, record text)
where r.label = 'Entry' and r.readable is not null;

-- A fact is there once its load has been committed.
create view precept.facts as
select r.tenant, f.node, f.edge, f.to_node, f.edge_key, coalesce(f.props::jsonb, '{}') as props, f.covers, f.source, f.ref,
  timestamptz 'epoch' + f.as_of * interval '1 microsecond' as as_of,
  timestamptz 'epoch' + f.valid_from * interval '1 microsecond' as valid_from,
  timestamptz 'epoch' + f.valid_to * interval '1 microsecond' as valid_to,
  coalesce(f.retract, false) as retract, coalesce(f.correction, false) as correction, coalesce(f.live, false) as live, l.revision, l.file, f.line
from precept_store.records r, json_to_record(r.readable::json) as f (
    node text, edge text, to_node text, edge_key text, props text, covers text[], source text, ref text, as_of bigint, valid_from bigint, valid_to bigint,
    retract boolean, correction boolean, live boolean, line bigint, load_key text),
  precept_store.records c, json_to_record(c.readable::json) as l (revision bigint, file text)
where r.label = 'Fact' and c.label = 'Load' and c.key = convert_to(r.tenant, 'UTF8') || decode('00', 'hex') || convert_to(f.load_key, 'UTF8');
