//! SQLite's write-ahead log rests on shared memory, which two machines with one home folder do not
//! have. There the store uses a rollback journal, which rests on locks alone.

use std::path::Path;

use rusqlite::Connection;

/// Whether the folder of `path` is on a network file system.
pub(super) fn is_on_a_network(path: &Path) -> bool {
    rustix::fs::statfs(path.with_file_name("")).is_ok_and(|found| is_remote(&found))
}

#[cfg(target_os = "linux")]
fn is_remote(found: &rustix::fs::StatFs) -> bool {
    // NFS, CIFS, SMB2, 9P, Ceph, OpenAFS, kAFS, Lustre, GPFS and BeeGFS.
    const KINDS: [u32; 10] = [
        0x6969,
        0xff53_4d42,
        0xfe53_4d42,
        0x0102_1997,
        0x00c3_6400,
        0x5346_414f,
        0x6b41_4653,
        0x0bd0_0bd0,
        0x4750_4653,
        0x1983_0326,
    ];
    KINDS.contains(&(found.f_type as u32))
}

#[cfg(not(target_os = "linux"))]
fn is_remote(found: &rustix::fs::StatFs) -> bool {
    const MNT_LOCAL: u64 = 0x1000;
    u64::from(found.f_flags) & MNT_LOCAL == 0
}

/// Turns a store that was made elsewhere, or by an earlier release, to the rollback journal.
pub(super) fn leave_wal_if(on_a_network: bool, db: &Connection) {
    if on_a_network {
        // It fails while another process has the store open, and the next one tries again.
        let _ = db.pragma_update(None, "journal_mode", "delete");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_leaves_wal_whole() {
        let folder = tempfile::tempdir().unwrap();
        let db = Connection::open(folder.path().join("store.db")).unwrap();
        db.execute_batch("PRAGMA journal_mode = wal; CREATE TABLE t AS SELECT 'kept'").unwrap();
        let read = |sql| db.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
        for (on_a_network, mode) in [(false, "wal"), (true, "delete")] {
            leave_wal_if(on_a_network, &db);
            assert_eq!([read("PRAGMA journal_mode"), read("SELECT * FROM t")], [mode, "kept"]);
        }
    }
}
