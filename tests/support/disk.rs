use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::cannot_run;

/// A filesystem that a test can fill. It is mounted in a namespace of its own, so it needs no root.
pub struct SmallDisk {
    holder: Child,
    _mount_point: TempDir,
    pub path: PathBuf,
}

impl SmallDisk {
    pub fn mount(mib: usize) -> Option<Self> {
        let mount_point = tempfile::tempdir().unwrap();
        let script = format!(r#"mount -t tmpfs -o size={mib}m small "$0"; echo; exec cat"#);
        let mut command = Command::new("unshare");
        command.args(["-Urm", "sh", "-ec", &script]).arg(mount_point.path());
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok();
        holder.take_if(|holder| holder.stdout.take().unwrap().read_exact(&mut [0]).is_err());
        let Some(holder) = holder else {
            cannot_run("`unshare` and user namespaces");
            return None;
        };
        let path = format!("/proc/{}/root{}", holder.id(), mount_point.path().display()).into();
        Some(Self { holder, _mount_point: mount_point, path })
    }

    pub fn fill(&self) {
        let mut filler = File::create(self.path.join("filler")).unwrap();
        assert_eq!(io::copy(&mut io::repeat(0), &mut filler).unwrap_err().kind(), io::ErrorKind::StorageFull);
    }

    pub fn free(&self) {
        fs::remove_file(self.path.join("filler")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = self.holder.kill();
        let _ = self.holder.wait();
    }
}
