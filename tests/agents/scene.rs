//! The place where an agent runs: its namespaces, its home and its project.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use crate::servers::{NEEDLE, Servers};
use crate::support::{Home, SPILL, cannot_run, log, require_tool};

const INSIDE: &str = "SPILL_AGENTS_ISOLATED";
/// Hides this host's settings for the agents, and stays to reap their orphans.
const FIRST_PROCESS: &str = r#"ip link set lo up
for settings in /etc/claude-code /etc/codex /etc/gemini-cli /etc/opencode; do
    [ ! -d $settings ] || mount -t tmpfs none $settings
done
"$@"
exit"#;
/// The last line of what `./job` prints.
pub const LAST_LINE: &str = "job finished";

/// The agents are heavy, so they take turns.
static TURN: Mutex<()> = Mutex::new(());

pub struct Scene {
    pub home: Home,
    pub project: PathBuf,
    pub servers: Servers,
    programs: PathBuf,
    path: std::ffi::OsString,
}

/// Runs `test` in a copy of this process that has only loopback, and whose processes all end with it.
pub fn isolated(test: impl FnOnce(&Scene)) {
    let Some(folder) = std::env::var_os("SPILL_AGENTS") else {
        return cannot_run("SPILL_AGENTS to name a folder filled by tests/agents/install");
    };
    let tools = ["unshare", "node", "ip", "bwrap", "socat", "curl"].map(require_tool);
    let [Some(unshare), Some(node), Some(_), Some(_), Some(_), Some(_)] = tools else {
        return;
    };
    if std::env::var_os(INSIDE).is_some() {
        let interfaces = fs::read_to_string("/proc/net/route").unwrap();
        assert_eq!(interfaces.lines().skip(1).count(), 0, "this network has a route out");
        return test(&Scene::new(&std::path::absolute(folder).unwrap(), &node));
    }
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut copy = Command::new(unshare);
    copy.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    copy.args(["--net", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec", FIRST_PROCESS, "sh"]);
    copy.arg(std::env::current_exe().unwrap()).args(["--exact", std::thread::current().name().unwrap()]);
    let ended = copy.env(INSIDE, "1").output().unwrap();
    let said = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
    assert!(ended.status.success() && said.contains("1 passed"), "{said}");
}

impl Scene {
    fn new(installed: &Path, node: &Path) -> Self {
        let home = Home::new();
        let own_programs = home.path().join("bin");
        let project = home.path().join("project");
        for folder in [&own_programs, &project.join("sub"), &home.path().join("tmp")] {
            fs::create_dir_all(folder).unwrap();
        }
        std::os::unix::fs::symlink(node, own_programs.join("node")).unwrap();
        std::os::unix::fs::symlink(SPILL, own_programs.join("spill")).unwrap();
        let path = std::env::join_paths([&own_programs, Path::new("/usr/bin"), Path::new("/bin")]).unwrap();
        let programs = installed.join("node_modules/.bin");
        let scene = Self { home, project, servers: Servers::start(), programs, path };
        scene.write("project/job.log", log(50_000, Some(NEEDLE)) + LAST_LINE + "\n");
        scene.script("job", "cat job.log; exit $1");
        scene.script("small", "echo out; echo err >&2; exit $1");
        scene.script("denied", "touch ran");
        scene.script("unlisted", "touch ran");
        scene
    }

    /// Writes a file in the home.
    pub fn write(&self, name: &str, text: impl ToString) {
        fs::create_dir_all(self.home.path().join(name).parent().unwrap()).unwrap();
        self.home.file(name, text.to_string());
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home.path().join(name)).unwrap()
    }

    /// Writes a shell script in the project.
    pub fn script(&self, name: &str, body: &str) {
        self.write(&format!("project/{name}"), format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.project.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// One of the installed programs.
    pub fn program(&self, name: &str) -> PathBuf {
        self.programs.join(name)
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.home.command(program.as_ref());
        command
            .current_dir(&self.project)
            .env("PATH", &self.path)
            .env("TMPDIR", self.home.path().join("tmp"));
        command.envs([("SHELL", "/bin/bash"), ("LANG", "C.UTF-8"), ("npm_config_offline", "true")]);
        command.envs([
            ("DO_NOT_TRACK", "1"),
            ("METADATA_SERVER_DETECTION", "none"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]);
        command
    }

    /// Runs spill, which must succeed, and gives all that it said.
    #[track_caller]
    pub fn spill(&self, args: &[&str]) -> String {
        let ended = self.command(SPILL).args(args).output().unwrap();
        let said = String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap();
        assert!(ended.status.success(), "{said}");
        said
    }

    /// Every file in the home, with its content.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = BTreeMap::new();
        let mut folders = vec![self.home.path().to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().unwrap().flatten() {
                let kind = entry.file_type().unwrap();
                folders.extend(kind.is_dir().then(|| entry.path()));
                files.extend(kind.is_file().then(|| (entry.path(), fs::read(entry.path()).unwrap())));
            }
        }
        files
    }
}
