use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{assert_has, lines, preview};
use crate::{kind, outline};

fn git(folder: &Path, arguments: &str) -> String {
    let output = Command::new("git")
        .args(["-c", "user.name=Ada", "-c", "user.email=ada@example.org"])
        .args(arguments.split(' '))
        .current_dir(folder)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .output()
        .expect("these tests need git");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Two commits. The second renames, deletes, adds and edits, with content that looks like a diff's own lines.
fn repository() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &str| fs::write(folder.path().join(name), content).unwrap();
    let commit = |subject: &str| {
        git(folder.path(), "add -A");
        git(folder.path(), &format!("commit -qm {subject}"));
    };
    git(folder.path(), "init -q");
    write("old name", &lines(50, |n| format!("kept {n}")));
    write("gone", "soon\n");
    write("tricky", "-- a/fake\nsame\nend");
    write("picture", "\0\u{1}");
    commit("First");
    fs::remove_file(folder.path().join("old name")).unwrap();
    fs::remove_file(folder.path().join("gone")).unwrap();
    write("new name", &lines(52, |n| format!("kept {n}")));
    write("tricky", "++ b/fake\n@@ -1 +1 @@\ndiff --git a/x b/x\nsame\nother end");
    write("picture", "\0\u{2}");
    write("größe", &lines(9, |n| format!("size {n}")));
    write("empty", "");
    commit("Second");
    folder
}

#[test]
fn totals_and_files_agree_with_git() {
    let folder = repository();
    assert_has(
        &git(folder.path(), "diff --shortstat HEAD~"),
        &["6 files changed, 15 insertions(+), 3 deletions(-)"],
    );
    for command in [
        "diff HEAD~",
        "diff --binary HEAD~",
        "diff -U0 --no-prefix HEAD~",
        "show",
        "format-patch --stdout -1",
    ] {
        let text = format!("The changes:\n{}", git(folder.path(), command));
        assert_eq!(kind(&text), "diff", "{command}");
        let shown = preview(&text);
        let parts = [
            "1:The changes:\n6 files changed, +15 -3; 1 binary\n",
            "\tgröße +9 -0 (new)\n",
            "\ttricky +4 -2\n",
            "\tnew name +2 -0 (renamed from old name)\n",
            "\tgone +0 -1 (deleted)\n",
            "\tempty +0 -0 (new)\n",
            "\tpicture binary\n",
        ];
        assert_has(&shown, &parts);
        assert!(parts[..5].iter().map(|part| shown.find(part)).is_sorted(), "{shown}");
    }
}

#[test]
fn a_series_has_its_authors_and_commits_that_hold_their_files() {
    let folder = repository();
    let log = git(folder.path(), "log");
    assert_eq!(kind(&log), "diff");
    assert_has(&preview(&log), &["2 commits; ", "1 author: Ada (2)\n", " Second (Ada)\n", " First (Ada)\n"]);
    let patches = git(folder.path(), "log -p -- tricky");
    assert_has(&preview(&patches), &["1 file changed, +7 -2", "tricky +7 -2 in 2 diffs"]);
    assert_eq!(outline("diff", &patches)[1..3], ["7-20   tricky +4 -2", "11-20     @@ -1,3 +1,5 @@"]);
}

#[test]
fn a_merge_is_counted_against_its_first_parent() {
    let text = "diff --cc a\nindex 1,2..3\n--- a/a\n+++ b/a\n@@@ -1,2 -1,2 +1,2 @@@\n  same\n- ours\n -theirs\n++both\n- not of it\n";
    assert_eq!(outline("diff", text), ["1-9 a +1 -1", "5-9   @@@ -1,2 -1,2 +1,2 @@@"]);
}

#[test]
fn what_follows_a_diff_is_shown_and_a_failure_makes_it_a_log() {
    let diff = lines(300, |n| {
        format!("--- old/{n}\t2024-05-02\n+++ new/{n}\t2024-05-02\n@@ -1,2 +1,2 @@\n\n-error: a\n+error: b")
    });
    assert_has(
        &preview(diff.clone() + "Run the formatter.\n"),
        &["300 files changed, +300 -300", "1801:Run the formatter."],
    );
    assert_eq!(kind(&(diff + "FAILED tests/test_a.py::test_same\n")), "log");
}
