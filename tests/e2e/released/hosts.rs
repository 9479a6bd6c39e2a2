//! A host that has only the released binary.

use super::released_binary;
use crate::support::{Host, Network};

#[test]
#[ignore = "needs a released binary"]
fn a_released_host_is_too_old_to_list_and_its_names_still_work() {
    let (mut network, old) = (Network::new(), Host::with_binaries(&released_binary(), None));
    let name = old.pad("echo from the past; cat");
    old.wait_for_text(&name, "past");
    let (home, root) = (old.home.display(), old.root.display());
    let folder = old.client.parent().unwrap().display();
    let _far = network
        .add_with("old", &format!("SetEnv HOME={home} HARNESS_TMPDIR={root} PATH={folder}:/bin"));
    assert_eq!(network.rows(), ["- - no_server", "old - too_old"]);
    assert!(network.run(&["capture", "pad@old"]).assert_ok().contains("from the past"));
}
