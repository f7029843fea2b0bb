package scaffold

import "github.com/precept-graph/precept/ingest/live"

// A dialect is how one kind of database describes itself. Its queries give the rows of [table], [column] and [key].
type dialect struct {
	kind      live.Kind
	parameter string
	quote     string            // around a name
	types     map[string]string // the schema's type for each of its own; localTime for a timestamp with no zone

	tablesQuery, columnsQuery, keysQuery string
}

const localTime = "local time"

// dialects has the dialect for each scheme of a URL.
var dialects = map[string]*dialect{"postgres": postgres, "postgresql": postgres, "mysql": mysql, "mariadb": mysql}

var postgres = &dialect{
	kind: live.Postgres, parameter: "$1", quote: `"`,
	types: map[string]string{
		"int2": "int", "int4": "int", "int8": "int", "numeric": "decimal", "money": "decimal", "float4": "decimal", "float8": "decimal",
		"text": "string", "varchar": "string", "bpchar": "string", "citext": "string", "name": "string", "uuid": "string", "enum": "string",
		"inet": "string", "cidr": "string", "time": "string",
		"bool": "bool", "date": "date", "timestamptz": "timestamp", "timestamp": localTime, "interval": "duration",
	},
	// A partition is read through its parent, and an extension's tables are not the user's.
	tablesQuery: `select c.oid::text as ref, relname as name, quote_ident(nspname) || '.' || quote_ident(relname) as sql_name,
		case when nspname = any(current_schemas(false)) then '' else nspname end as other_schema,
		case when relkind in ('r', 'p') then 'table' when relkind = 'f' then 'foreign table' else 'view' end as kind,
		row_security_active(c.oid)::int as filtered
	from pg_class c join pg_namespace n on n.oid = relnamespace
	where relkind in ('r', 'p', 'v', 'm', 'f') and not relispartition and nspname !~ '^(pg_|information_schema$)' and $1 = 1
		and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
	order by relname, nspname`,
	// The recursion looks through arrays and domains.
	columnsQuery: `with recursive t(attnum, type, is_array) as (
		select attnum, atttypid, false from pg_attribute where attrelid = $1::text::oid and attnum > 0 and not attisdropped
		union all select attnum, case typtype when 'd' then typbasetype else typelem end, is_array or typtype <> 'd'
		from t join pg_type on oid = type where typtype = 'd' or typcategory = 'A')
	select attname as name, quote_ident(attname) as sql_name, case typtype when 'e' then 'enum' else typname end as type,
		is_array::int, (not attnotnull)::int as nullable, has_column_privilege(attrelid, a.attnum, 'select')::int as readable,
		(select string_agg('''' || replace(enumlabel, '''', '''''') || '''', ',' order by enumsortorder) from pg_enum where enumtypid = type) as labels
	from t join pg_type on oid = type and typtype <> 'd' and typcategory <> 'A' join pg_attribute a on attrelid = $1::text::oid and a.attnum = t.attnum
	order by a.attnum`,
	keysQuery: `select indexrelid::text as name, case when indisprimary then 'primary' when indisunique and indpred is null then 'unique' else 'index' end as kind,
		coalesce(attname, '') as column_name, '' as target, '' as target_column, k.place
	from pg_index cross join unnest(indkey::int2[]) with ordinality k(attnum, place) left join pg_attribute a on attrelid = indrelid and a.attnum = k.attnum
	where indrelid = $1::text::oid and indisvalid and k.place <= indnkeyatts
	union all select conname, 'foreign', a.attname, confrelid::text, b.attname, k.place
	from pg_constraint cross join unnest(conkey, confkey) with ordinality k(own, other, place)
		join pg_attribute a on a.attrelid = conrelid and a.attnum = own join pg_attribute b on b.attrelid = confrelid and b.attnum = other
	where conrelid = $1::text::oid and contype = 'f' and conparentid = 0
	order by kind, name, place`,
}

// myQuoted is the SQL that quotes a name for MySQL, whose reserved words differ with each version.
func myQuoted(name string) string { return "concat('`', replace(" + name + ", '`', '``'), '`')" }

var mysql = &dialect{
	kind: live.MySQL, parameter: "?", quote: "`",
	types: map[string]string{
		"tinyint": "int", "smallint": "int", "mediumint": "int", "int": "int", "bigint": "int", "year": "int", "bit": "int",
		"decimal": "decimal", "float": "decimal", "double": "decimal",
		"char": "string", "varchar": "string", "tinytext": "string", "text": "string", "mediumtext": "string", "longtext": "string",
		"enum": "string", "set": "string", "uuid": "string", "time": "string",
		"bool": "bool", "date": "date", "timestamp": "timestamp", "datetime": localTime,
	},
	// The casts are for MySQL's catalog, some of whose columns are binary.
	tablesQuery: `select cast(table_name as char) as ref, cast(table_name as char) as name, cast(` + myQuoted("table_name") + ` as char) as sql_name,
		case when table_type like '%VIEW' then 'view' when engine = 'InnoDB' then 'table'
			else concat(cast(engine as char), ' table, which has no snapshots') end as kind
	from information_schema.tables where table_schema = database() and ? = '1' order by name`,
	columnsQuery: `select cast(column_name as char) as name, cast(` + myQuoted("column_name") + ` as char) as sql_name,
		if(column_type in ('tinyint(1)', 'bit(1)'), 'bool', cast(data_type as char)) as type,
		if(is_nullable = 'YES', 1, 0) as nullable, if(privileges like '%select%', 1, 0) as readable,
		if(data_type = 'enum', cast(column_type as char), '') as labels
	from information_schema.columns where table_schema = database() and table_name = ? order by ordinal_position`,
	keysQuery: `select * from (
		select cast(table_name as char) as owner, cast(index_name as char) as name,
			case when index_name = 'PRIMARY' then 'primary' when non_unique = 0 then 'unique' else 'index' end as kind,
			cast(column_name as char) as column_name, '' as target, '' as target_column, seq_in_index as place
		from information_schema.statistics where table_schema = database()
		union all select cast(table_name as char), cast(constraint_name as char), 'foreign', cast(column_name as char),
			if(referenced_table_schema = database(), cast(referenced_table_name as char), ''), cast(referenced_column_name as char), ordinal_position
		from information_schema.key_column_usage where table_schema = database() and referenced_table_name is not null) k
	where cast(owner as binary) = ? order by kind, name, place`,
}
