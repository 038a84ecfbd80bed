#include <array>

#include "engine/system/pg_catalog/tables.h"

// Tools join these to the others, and need only their columns.

namespace orrery::pg_catalog {
namespace {

constexpr auto kEmptyTables = std::to_array<EmptyTable>({
    // What Orrery lacks.
    {"pg_inherits", 2611, "inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool"},
    {"pg_partitioned_table", 3350,
     "partrelid oid, partstrat char, partnatts int2, partdefid oid, partattrs int2vector, "
     "partclass oidvector, partcollation oidvector, partexprs text"},
    {"pg_sequence", 2224,
     "seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8, "
     "seqcache int8, seqcycle bool"},
    {"pg_range", 3541,
     "rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid, rngsubopc oid, "
     "rngcanonical regproc, rngsubdiff regproc"},
    {"pg_trigger", 2620,
     "oid oid, tgrelid oid, tgparentid oid, tgname name, tgfoid oid, tgtype int2, tgenabled char, "
     "tgisinternal bool, tgconstrrelid oid, tgconstrindid oid, tgconstraint oid, "
     "tgdeferrable bool, tginitdeferred bool, tgnargs int2, tgattr int2vector, tgargs bytea, "
     "tgqual text, tgoldtable name, tgnewtable name"},
    {"pg_event_trigger", 3466,
     "oid oid, evtname name, evtevent name, evtowner oid, evtfoid oid, evtenabled char, "
     "evttags _text"},
    {"pg_statistic_ext", 3381,
     "oid oid, stxrelid oid, stxname name, stxnamespace oid, stxowner oid, stxstattarget int4, "
     "stxkeys int2vector, stxkind _char, stxexprs text"},
    {"pg_publication", 6104,
     "oid oid, pubname name, pubowner oid, puballtables bool, pubinsert bool, pubupdate bool, "
     "pubdelete bool, pubtruncate bool, pubviaroot bool"},
    {"pg_publication_namespace", 6237, "oid oid, pnpubid oid, pnnspid oid"},
    {"pg_publication_rel", 6106,
     "oid oid, prpubid oid, prrelid oid, prqual text, prattrs int2vector"},
    {"pg_subscription", 6100,
     "oid oid, subdbid oid, subskiplsn text, subname name, subowner oid, subenabled bool, "
     "subbinary bool, substream bool, subtwophasestate char, subdisableonerr bool, "
     "subconninfo text, subslotname name, subsynccommit text, subpublications _text"},
    {"pg_extension", 3079,
     "oid oid, extname name, extowner oid, extnamespace oid, extrelocatable bool, "
     "extversion text, extconfig _oid, extcondition _text"},
    {"pg_foreign_data_wrapper", 2328,
     "oid oid, fdwname name, fdwowner oid, fdwhandler oid, fdwvalidator oid, fdwacl _text, "
     "fdwoptions _text"},
    {"pg_foreign_server", 1417,
     "oid oid, srvname name, srvowner oid, srvfdw oid, srvtype text, srvversion text, "
     "srvacl _text, srvoptions _text"},
    {"pg_foreign_table", 3118, "ftrelid oid, ftserver oid, ftoptions _text"},
    {"pg_auth_members", 1261, "roleid oid, member oid, grantor oid, admin_option bool"},
    {"pg_default_acl", 826,
     "oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype char, defaclacl _text"},
    {"pg_db_role_setting", 2964, "setdatabase oid, setrole oid, setconfig _text"},
    {"pg_shdescription", 2396, "objoid oid, classoid oid, description text"},
    {"pg_shdepend", 1214,
     "dbid oid, classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, deptype char"},
    {"pg_seclabel", 3596, "objoid oid, classoid oid, objsubid int4, provider text, label text"},
    {"pg_shseclabel", 3592, "objoid oid, classoid oid, provider text, label text"},
    {"pg_init_privs", 3394,
     "objoid oid, classoid oid, objsubid int4, privtype char, initprivs _text"},
    {"pg_largeobject_metadata", 2995, "oid oid, lomowner oid, lomacl _text"},
    {"pg_conversion", 2607,
     "oid oid, conname name, connamespace oid, conowner oid, conforencoding int4, "
     "contoencoding int4, conproc regproc, condefault bool"},
    {"pg_sequences", kView,
     "schemaname name, sequencename name, sequenceowner name, data_type regtype, "
     "start_value int8, min_value int8, max_value int8, increment_by int8, cycle bool, "
     "cache_size int8, last_value int8"},
    {"pg_rules", kView, "schemaname name, tablename name, rulename name, definition text"},
    {"pg_group", kView, "groname name, grosysid oid, grolist _oid"},
    {"pg_publication_tables", kView,
     "pubname name, schemaname name, tablename name, attnames _name, rowfilter text"},
    {"pg_user_mappings", kView,
     "umid oid, srvid oid, srvname name, umuser oid, usename name, umoptions _text"},
    {"pg_available_extensions", kView,
     "name name, default_version text, installed_version text, comment text"},
    {"pg_available_extension_versions", kView,
     "name name, version text, installed bool, superuser bool, trusted bool, relocatable bool, "
     "schema name, requires _name, comment text"},
    {"pg_prepared_xacts", kView,
     "transaction oid, gid text, prepared timestamptz, owner name, database name"},
    {"pg_replication_slots", kView,
     "slot_name name, plugin name, slot_type text, datoid oid, database name, temporary bool, "
     "active bool, active_pid int4, xmin oid, catalog_xmin oid, restart_lsn text, "
     "confirmed_flush_lsn text, wal_status text, safe_wal_size int8, two_phase bool"},
    {"pg_stat_replication", kView,
     "pid int4, usesysid oid, usename name, application_name text, client_addr text, "
     "client_hostname text, client_port int4, backend_start timestamptz, backend_xmin oid, "
     "state text, sent_lsn text, write_lsn text, flush_lsn text, replay_lsn text, "
     "write_lag interval, flush_lag interval, replay_lag interval, sync_priority int4, "
     "sync_state text, reply_time timestamptz"},
    // What it has, but does not list.
    {"pg_cast", 2605,
     "oid oid, castsource oid, casttarget oid, castfunc oid, castcontext char, castmethod char"},
    {"pg_operator", 2617,
     "oid oid, oprname name, oprnamespace oid, oprowner oid, oprkind char, oprcanmerge bool, "
     "oprcanhash bool, oprleft oid, oprright oid, oprresult oid, oprcom oid, oprnegate oid, "
     "oprcode regproc, oprrest regproc, oprjoin regproc"},
    {"pg_opfamily", 2753, "oid oid, opfmethod oid, opfname name, opfnamespace oid, opfowner oid"},
    {"pg_aggregate", 2600,
     "aggfnoid regproc, aggkind char, aggnumdirectargs int2, aggtransfn regproc, "
     "aggfinalfn regproc, aggcombinefn regproc, aggserialfn regproc, aggdeserialfn regproc, "
     "aggmtransfn regproc, aggminvtransfn regproc, aggmfinalfn regproc, aggfinalextra bool, "
     "aggmfinalextra bool, aggfinalmodify char, aggmfinalmodify char, aggsortop oid, "
     "aggtranstype oid, aggtransspace int4, aggmtranstype oid, aggmtransspace int4, "
     "agginitval text, aggminitval text"},
    {"pg_stats", kView,
     "schemaname name, tablename name, attname name, inherited bool, null_frac float4, "
     "avg_width int4, n_distinct float4, most_common_vals _text, most_common_freqs _float4, "
     "histogram_bounds _text, correlation float4, most_common_elems _text, "
     "most_common_elem_freqs _float4, elem_count_histogram _float4"},
});

}  // namespace

void AddEmptyTables(VirtualTableDefinitions& tables) {
  for (const EmptyTable& table : kEmptyTables) {
    tables.push_back(table.Define());
  }
}

}  // namespace orrery::pg_catalog
