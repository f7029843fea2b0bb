-- The tables hold personal values, so they have a schema apart from the views. An administrator may have made both.
do $$ begin
  if not exists (select from pg_namespace where nspname = 'precept_store') then create schema precept_store; end if;
  if not exists (select from pg_namespace where nspname = 'precept') then create schema precept; end if;
end $$;

create table precept_store.version (
  format bigint not null, -- of the data
  layout bigint not null  -- of these tables
);
insert into precept_store.version values (0, 0);
-- A table with no key cannot be updated where a publication covers all tables.
alter table precept_store.version replica identity full;

-- A tenant's row is its lock, and never changes.
create table precept_store.tenants (tenant text collate "C" primary key);

-- A tenant's last commit has its head. One row that every commit updated would grow slower and
-- slower to read for as long as any query of the database, such as a report or a dump, keeps its old versions.
create table precept_store.commits (
  tenant text collate "C",
  number bigint,
  mark bigint not null,
  head bigint not null,
  server_start timestamptz not null, -- of the server that took it
  cluster bigint,                    -- that server's system identifier and timeline, where it tells them
  timeline integer,
  had_standby boolean not null,      -- commits waited for one
  primary key (tenant, number)
);

-- How many writes without the lock each process has made.
create table precept_store.stagers (id bigint primary key, staged bigint not null);

-- Always empty: see write_nothing.
create table precept_store.nothing (id bigint primary key);

-- Keys are bytes, so that they order bytewise in any locale. rows.go says what is in them.
create table precept_store.records (
  key bytea primary key,
  time timestamptz, -- for the views, as are tenant and readable
  tenant text collate "C" not null,
  label text collate "C" not null,
  readable text,    -- JSON
  links bytea,
  body bytea
);
create index on precept_store.records using brin (time) with (autosummarize = on);
-- Statistics would keep samples of the values, past their erasure.
alter table precept_store.records alter body set statistics 0, alter links set statistics 0, alter readable set statistics 0;

create table precept_store.links (
  key bytea primary key,
  record bytea not null,
  numbers bytea -- of the further links of a run, 16 digits each
);

-- A pooler may lead a connection to a standby at any time.
create function precept_store.check_primary() returns void language plpgsql as $$ begin
  if pg_is_in_recovery() then
    raise read_only_sql_transaction using message = 'the server is a standby';
  end if;
end $$;

create function precept_store.lock_tenant(name text) returns void language plpgsql as $$ begin
  -- This locks a row that is there, and does not change it.
  insert into precept_store.tenants values (name) on conflict (tenant) do update set tenant = excluded.tenant where false;
end $$;

create function precept_store.has_commit(name text, its_number bigint, its_mark bigint) returns boolean language plpgsql stable as $$ begin
  return exists (select from precept_store.commits c where c.tenant = name and c.number = its_number and c.mark = its_mark);
end $$;

create function precept_store.add_commit(name text, number bigint, mark bigint, head bigint, cluster bigint, timeline integer)
returns void language plpgsql as $$ begin
  insert into precept_store.commits
  values (name, number, mark, head, pg_postmaster_start_time(), cluster, timeline, current_setting('synchronous_standby_names') <> '');
end $$;

-- Each promotion of a standby, and each recovery to an earlier time, begins a new timeline.
create function precept_store.lineage(out cluster bigint, out timeline integer) language plpgsql as $$ begin
  timeline := ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::integer;
  cluster := (pg_control_system()).system_identifier;
exception when feature_not_supported or object_not_in_prerequisite_state or insufficient_privilege then -- a server that keeps its log in some other way
  null;
end $$;

-- is_whole says whether the database has all that the caller knows to be durable. may_have_lost says that
-- a standby was promoted after the last commit, and that commits had not waited for it, so there may have been more.
create function precept_store.state(name text, known_number bigint, known_mark bigint, stager bigint, known_staged bigint,
  out format bigint, out layout bigint, out head bigint, out number bigint, out mark bigint, out is_whole boolean, out has_standby boolean,
  out cluster bigint, out timeline integer, out may_have_lost boolean
) language plpgsql stable as $$
declare
  is_same_server boolean;
  had_standby boolean;
begin
  perform precept_store.check_primary() where pg_is_in_recovery();
  select v.format, v.layout, coalesce(c.head, 0), coalesce(c.number, 0), coalesce(c.mark, 0),
    (known_number = 0 or c.number is not distinct from known_number and c.mark = known_mark or precept_store.has_commit(name, known_number, known_mark))
      and known_staged <= coalesce((select s.staged from precept_store.stagers s where s.id = stager), 0),
    current_setting('synchronous_standby_names') <> '', c.cluster, c.timeline, false, c.server_start = pg_postmaster_start_time(), c.had_standby
  into strict format, layout, head, number, mark, is_whole, has_standby, cluster, timeline, may_have_lost, is_same_server, had_standby
  from precept_store.version v
  left join (select * from precept_store.commits c where c.tenant = name order by c.number desc limit 1) c on true;
  if is_same_server is not true then -- a primary changes its timeline only by way of a restart
    select l.cluster, l.timeline, coalesce(l.cluster = state.cluster and l.timeline <> state.timeline and not had_standby, false)
    into strict cluster, timeline, may_have_lost from precept_store.lineage() l;
  end if;
end $$;

-- Only a transaction that has written waits for the standby when it commits.
create function precept_store.write_nothing(random_id bigint) returns void language plpgsql as $$ begin
  insert into precept_store.nothing values (random_id);
  delete from precept_store.nothing where id = random_id;
end $$;

create function precept_store.count_staged(stager bigint, known_staged bigint, out total bigint) language plpgsql as $$ begin
  insert into precept_store.stagers as s values (stager, 1) on conflict (id) do update set staged = s.staged + 1 returning s.staged into total;
  if total <= known_staged then
    raise 'the database has lost writes that it had acknowledged';
  end if;
end $$;

-- Unless the records are known to be new, this leaves out those that are there, so it may be run again.
create function precept_store.write(name text, are_new boolean,
  keys bytea[], labels text[], bodies bytea[], own_links bytea[], copies text[], micros bigint[],
  link_keys bytea[], linked bytea[], run_numbers bytea[]
) returns void language plpgsql as $$ begin
  if are_new then
    insert into precept_store.records
      select unnest(keys), timestamptz 'epoch' + unnest(micros) * interval '1 microsecond', name, unnest(labels), unnest(copies), unnest(own_links), unnest(bodies);
    insert into precept_store.links select unnest(link_keys), unnest(linked), unnest(run_numbers);
  else
    insert into precept_store.records
      select unnest(keys), timestamptz 'epoch' + unnest(micros) * interval '1 microsecond', name, unnest(labels), unnest(copies), unnest(own_links), unnest(bodies)
      on conflict do nothing;
    insert into precept_store.links select unnest(link_keys), unnest(linked), unnest(run_numbers) on conflict do nothing;
  end if;
end $$;

create function precept_store.purge(keys bytea[]) returns void language plpgsql as $$
declare
  own bytea;
  link_keys bytea[];
  at int;
  size int;
begin
  for own in delete from precept_store.records where key = any (keys) returning links loop
    at := 0;
    while at < length(own) loop
      size := 256 * get_byte(own, at) + get_byte(own, at + 1);
      link_keys := link_keys || substring(own from at + 3 for size);
      at := at + 2 + size;
    end loop;
  end loop;
  delete from precept_store.links where key = any (link_keys);
end $$;

create type precept_store.found as (range_index int, at bytea, key bytea, label text, body bytea);

create function precept_store.get(keys bytea[]) returns setof precept_store.found language plpgsql stable as $$ begin
  perform precept_store.check_primary() where pg_is_in_recovery();
  return query select 0, null::bytea, r.key, r.label collate "default", r.body from precept_store.records r where r.key = any (keys);
end $$;

-- This and linked end after max_bytes of bodies.
create function precept_store.scan(lows bytea[], highs bytea[], reversed boolean[], limits int[], max_rows int, max_bytes bigint)
returns setof precept_store.found language plpgsql stable as $$
declare
  f precept_store.found;
begin
  perform precept_store.check_primary() where pg_is_in_recovery();
  for f in
    select (a.n - 1)::int, null::bytea, r.key, r.label, r.body
    from unnest(lows, highs, reversed, limits) with ordinality a (low, high, is_reversed, most, n), lateral (
      (select * from precept_store.records where not a.is_reversed and key >= a.low and key < a.high order by key limit a.most)
      union all
      (select * from precept_store.records where a.is_reversed and key >= a.low and key < a.high order by key desc limit a.most)
    ) r -- only a nested loop can join these, and it keeps both orders
    limit max_rows
  loop
    return next f;
    max_bytes := max_bytes - coalesce(length(f.body), 0);
    exit when max_bytes <= 0;
  end loop;
end $$;

-- A row of links stands for the first link of its run, and for one more with each of its numbers in the place of the first's.
create function precept_store.linked(list bytea, low bytea, high bytea, is_reversed boolean, max_rows int, max_bytes bigint)
returns setof precept_store.found language plpgsql stable as $$
declare
  f precept_store.found;
  start bytea := low;
begin
  perform precept_store.check_primary() where pg_is_in_recovery();
  if low > list then -- the last row before the range may be a run that reaches into it
    start := coalesce((select key from precept_store.links where key >= list and key <= low order by key desc limit 1), low);
  end if;
  for f in
    select 0, m.at, r.key, r.label, r.body
    from (
      (select * from precept_store.links where not is_reversed and key >= start and key < high order by key)
      union all
      (select * from precept_store.links where is_reversed and key >= start and key < high order by key desc)
    ) l, lateral (
      select
        case when n = 0 then l.key else overlay(l.key placing substring(l.numbers from 16 * n - 15 for 16) from length(l.key) - 15) end as at,
        case when n = 0 then l.record else overlay(l.record placing substring(l.numbers from 16 * n - 15 for 16) from length(l.record) - 15) end as record
      from (select coalesce(length(l.numbers), 0) / 16 as last) run,
        generate_series(case when is_reversed then run.last else 0 end, case when is_reversed then 0 else run.last end, case when is_reversed then -1 else 1 end) n
      offset 0
    ) m
    left join lateral (select * from precept_store.records where key = m.record limit 1) r on true
    where m.at >= low and m.at < high
    limit max_rows
  loop
    return next f;
    max_bytes := max_bytes - coalesce(length(f.body), 0);
    exit when max_bytes <= 0;
  end loop;
end $$;

-- Each query has one good plan, whatever the statistics said while the tables were small.
do $$
declare
  f regprocedure;
begin
  for f in select oid from pg_proc where pronamespace = 'precept_store'::regnamespace loop
    execute format('alter function %s set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
      set enable_sort = off set enable_memoize = off set max_parallel_workers_per_gather = 0 set jit = off', f);
  end loop;
end $$;
