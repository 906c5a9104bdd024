//! A real S3-compatible server, on loopback.

use std::fs::{self, File};
use std::net::Ipv4Addr;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tempfile::TempDir;

use crate::curl::{Answer, curl};
use crate::own_address;
use crate::support::{eventually, require_tool};

const SERVICES: [&str; 4] = ["master", "volume", "filer", "s3"];
const KEYS: [(&str, &str); 2] = [("access_key", "test-access"), ("secret_key", "test-secret")];

pub struct Seaweed {
    process: Child,
    folder: TempDir,
    ports: [u16; 4],
    endpoint: String,
}

/// SeaweedFS names sockets in `/tmp` after its ports, so an address of its own is not enough.
fn own_ports(ip: Ipv4Addr) -> [u16; 4] {
    let first = 10_000 + (ip.to_bits() % 2000) as u16 * 4;
    [0, 1, 2, 3].map(|offset| first + offset)
}

impl Seaweed {
    pub fn start() -> Option<Self> {
        let (weed, folder, ip) = (require_tool("weed")?, tempfile::tempdir().unwrap(), own_address());
        KEYS.iter().for_each(|(name, key)| fs::write(folder.path().join(name), key).unwrap());
        let credentials = json!([{ "accessKey": KEYS[0].1, "secretKey": KEYS[1].1 }]);
        let identity = json!({ "name": "test", "credentials": credentials, "actions": ["Admin"] });
        fs::write(folder.path().join("s3.json"), json!({ "identities": [identity] }).to_string()).unwrap();
        let ports = own_ports(ip);
        let services = SERVICES.iter().zip(ports);
        let log = File::create(folder.path().join("log")).unwrap();
        let process = Command::new(weed)
            .args(["server", "-dir=.", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"])
            .args(["-ip", "-ip.bind", "-s3.ip.bind"].map(|flag| format!("{flag}={ip}")))
            .args(services.map(|(service, port)| format!("-{service}.port={port}")))
            .args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-master.peers=none"])
            .args(["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=32"])
            .arg("-volume.minFreeSpace=100MiB")
            .env_clear()
            .env("HOME", folder.path())
            .current_dir(&folder)
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        let seaweed = Self { process, folder, ports, endpoint: format!("http://{ip}:{}", ports[3]) };
        eventually("SeaweedFS to store an object", || {
            seaweed.call("", &["--request", "PUT"]);
            // Large enough to need a volume, which takes a new server some seconds.
            (seaweed.write("spill/not/ours", &"x".repeat(100_000)).status() == 200).then_some(())
        });
        Some(seaweed)
    }

    /// The `[archive]` table that uses it.
    pub fn table(&self) -> String {
        let files = KEYS.map(|(name, _)| format!("{name}_file = {:?}\n", self.folder.path().join(name)));
        format!("[archive]\nbucket = \"results\"\nendpoint = \"{}\"\n{}", self.endpoint, files.concat())
    }

    fn call(&self, path: &str, flags: &[&str]) -> Answer {
        let user = format!("{}:{}", KEYS[0].1, KEYS[1].1);
        let unsigned = "x-amz-content-sha256: UNSIGNED-PAYLOAD";
        let signing = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", &user, "--header", unsigned];
        curl(&format!("{}/results{path}", self.endpoint), &[&signing, flags].concat())
    }

    pub fn write(&self, key: &str, text: &str) -> Answer {
        self.call(
            &format!("/{key}"),
            &["--request", "PUT", "--header", "content-type: text/plain", "--data", text],
        )
    }

    /// The last segments of the keys that hold `part`.
    pub fn objects(&self, part: impl ToString) -> Vec<String> {
        let listing = self.call("?list-type=2", &[]);
        assert_eq!(listing.status(), 200);
        let text = listing.text();
        let keys = text.split("<Key>").skip(1).filter_map(|rest| Some(rest.split_once('<')?.0));
        let names =
            keys.filter(|key| key.contains(&part.to_string())).filter_map(|key| key.rsplit('/').next());
        names.filter(|name| !name.is_empty()).map(String::from).collect()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        for (service, port) in SERVICES.iter().zip(self.ports) {
            let _ = fs::remove_file(format!("/tmp/seaweedfs-{service}-grpc-{}.sock", port + 10_000));
        }
    }
}
