//! The sweep of scratch folders, and programs that have outlived their server.

use std::path::PathBuf;

use crate::support::{Background, Host, eventually};

#[test]
fn the_sweep_leaves_a_folder_that_a_process_is_in_or_has_been_given() {
    let host = Host::new();
    let [entered, given, unused] = [(); 3].map(|()| {
        let info = host.info(&host.start(&["cat"]));
        let folder = PathBuf::from(info["scratch_dir"].as_str().unwrap());
        std::fs::create_dir(folder.join("below")).unwrap();
        folder
    });
    let mut inside = host.program("sleep");
    inside.arg("600").current_dir(entered.join("below"));
    let mut outside = host.program("sleep");
    outside.arg("600").env("HARNESS_TMP", &given);
    let users = [inside, outside].map(Background::start);
    let restart = || {
        let pids: Vec<i32> = host.names().iter().map(|name| host.pid(name)).collect();
        host.kill_server();
        eventually("the programs to end", || !pids.iter().copied().any(crate::support::is_alive));
        host.start(&["cat"]);
    };
    restart();
    assert!(entered.join("below").exists() && given.join("below").exists() && !unused.exists());
    drop(users);
    restart();
    assert!(!entered.exists() && !given.exists());
}
