//! The Debian package, and the README's walk-through, in a guest with a real systemd.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{SPILL, installed_folder, require_tool, run_in_guest};
use crate::{CHECKOUT, output_of};

#[test]
fn the_package_serves_a_real_client_and_an_upgrade_keeps_results() {
    let (Some(interop), Some(node), Some(_)) =
        (installed_folder(), require_tool("node"), require_tool("dpkg-shlibdeps"))
    else {
        return;
    };
    run_in_guest(&Path::new(CHECKOUT).join("tests/install/check-package"), |files| {
        for revision in ["1", "2"] {
            let mut build = Command::new(Path::new(CHECKOUT).join("packaging/build-deb"));
            build.env("DPKG_DEB_COMPRESSOR_TYPE", "none").args(["--revision", revision, "--out"]).arg(files);
            output_of(build.arg("--binaries").arg(Path::new(SPILL).parent().unwrap()));
        }
        fs::write(files.join("walk-through"), walk_through()).unwrap();
        pack(&interop.join("typescript"), &["node_modules"], &files.join("packages.tar"));
        pack_node(&node.canonicalize().unwrap(), &files.join("node.tar"));
    });
}

fn walk_through() -> String {
    let readme = fs::read_to_string(Path::new(CHECKOUT).join("README.md")).unwrap();
    let (_, rest) = readme.split_once("<!-- walk-through -->\n```sh\n").unwrap();
    rest.split_once("```").unwrap().0.into()
}

/// Node and npx, with the libraries that lie beside them. The guest has no network to fetch them from.
fn pack_node(node: &Path, archive: &Path) {
    let prefix = node.ancestors().nth(2).unwrap();
    let mut names = vec!["bin/node".into(), "bin/npx".into(), "lib/node_modules/npm".into()];
    for entry in prefix.join("lib").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        names.extend(name.contains(".so").then(|| format!("lib/{name}")));
    }
    pack(prefix, &names, archive);
}

fn pack(folder: &Path, names: &[impl AsRef<OsStr>], archive: &Path) {
    output_of(Command::new("tar").current_dir(folder).arg("-cf").arg(archive).args(names));
}
