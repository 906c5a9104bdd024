use std::process::Command;

pub struct Answer {
    /// curl's own.
    pub exit: i32,
    /// Without the `date` line.
    pub head: String,
    pub body: Vec<u8>,
}

pub fn command(url: &str, flags: &[&str]) -> Command {
    let mut curl = Command::new("curl");
    curl.args(["--disable", "--silent", "--noproxy", "*", "--max-time", "60"]).args(flags).arg(url);
    curl
}

pub fn curl(url: &str, flags: &[&str]) -> Answer {
    let output = command(url, flags).args(["--dump-header", "/dev/stderr"]).output().expect("curl on PATH");
    let head = String::from_utf8(output.stderr).unwrap();
    let head = head.split_inclusive('\n').filter(|line| !line.starts_with("date: ")).collect();
    Answer { exit: output.status.code().unwrap(), head, body: output.stdout }
}

pub fn with_token(url: &str, token: &str, flags: &[&str]) -> Answer {
    curl(url, &[&["--oauth2-bearer", token], flags].concat())
}

impl Answer {
    pub fn status(&self) -> u16 {
        self.head.get(9..12).map_or(0, |digits| digits.parse().unwrap())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn assert_is(&self, status: u16, body: impl AsRef<[u8]>) {
        assert_eq!((self.exit, self.status()), (0, status), "{}{:.200}", self.head, self.text());
        assert!(self.body == body.as_ref(), "{} other bytes: {:.200}", self.body.len(), self.text());
    }

    #[track_caller]
    pub fn assert_same_404(&self, other: &Self) {
        other.assert_is(404, &self.body);
        assert_eq!(self.head, other.head);
    }
}
