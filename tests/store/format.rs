//! Stores that earlier releases wrote. Never write a fixture again: add one for each new format.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use spill_client::{Caller, Code, Format, Id, State};

use crate::support::{Daemon, require_root};
use crate::{code, names_in, read};

#[test]
fn a_store_in_format_1_opens_whole() {
    // Its results are root's.
    if !require_root() {
        return;
    }
    let mut daemon = Daemon::prepare("ttl = \"36000d\"");
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/store/format-1");
    fs::create_dir(&daemon.store).unwrap();
    for name in names_in(&fixture) {
        fs::copy(fixture.join(&name), daemon.store.join(&name)).unwrap();
    }
    daemon.restart();
    let client = daemon.client();
    let [put, spilled, cut_off, evicted, removed] = [
        "3f12agmp9vdkdx7fk2c5",
        "rz89dnbgarhmhwfd1yma",
        "b5rpgps4jry39j6v19wp",
        "f7zwbke1trchh33cn6eq",
        "b9mrckw051gwsyac504y",
    ]
    .map(|id| id.parse::<Id>().unwrap());

    let listed = client.list().unwrap();
    assert_eq!(listed.iter().map(|info| info.id).collect::<Vec<_>>(), [put, spilled, cut_off]);
    assert_eq!((&*listed[0].label.name, &listed[0].label.format), ("answer.json", &Some(Format::Json)));
    assert_eq!(read(&client, put).unwrap(), b"{\"answer\": 42}\n");

    let original = client.with_caller(Caller::local()).original(spilled).unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&original).unwrap(),
        json!({ "content": [{ "type": "text", "text": "line\n".repeat(500) }], "isError": true })
    );
    assert_eq!(code(client.with_caller(Caller::purpose("other")).open(spilled)), Code::NotFound);

    assert!(matches!(listed[2].state, State::Failed { .. }));
    assert_eq!(read(&client, cut_off).unwrap(), b"half\n");
    assert_eq!((code(client.open(evicted)), code(client.open(removed))), (Code::Evicted, Code::NotFound));
    assert_eq!(client.status().unwrap().savings[0].original_bytes, 3060);
    assert!(!daemon.logged().contains("damaged"));
}
