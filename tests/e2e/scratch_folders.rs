//! Each harness's scratch folder: where it is, and how it goes.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use serde_json::Value;

use crate::projects::cats;
use crate::support::{Host, eventually};

fn folder(host: &Host, name: &str) -> PathBuf {
    host.info(name)["scratch_dir"].as_str().unwrap().into()
}

/// Changes the stored records while no server runs.
fn edit_records(host: &Host, edit: impl FnOnce(&mut Value)) {
    host.ok(&["daemon", "stop", "--force"]);
    let mut state: Value = serde_json::from_slice(&fs::read(host.state_file()).unwrap()).unwrap();
    edit(&mut state["harnesses"]);
    fs::write(host.state_file(), state.to_string()).unwrap();
    host.start(&["cat"]);
}

#[test]
fn the_path_is_private_and_as_short_for_any_name_or_place() {
    let host = Host::new();
    let long = "p".repeat(200);
    host.write(&format!("{long}/{long}/harness.toml"), cats(&[&"n".repeat(100)]));
    host.shell(&format!("cd {long}/{long} && harness up")).assert_ok();
    host.pad("cat");
    for path in [folder(&host, "ppp"), folder(&host, "pad")] {
        let below = path.strip_prefix(host.private_root()).unwrap().to_str().unwrap();
        assert!(
            regex_lite::Regex::new("^[0-9a-f]{6}/[0-9a-f]{10}$").unwrap().is_match(below),
            "{below}"
        );
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o700);
        std::os::unix::net::UnixListener::bind(path.join("a-socket-of-the-program")).unwrap();
    }
}

#[test]
fn the_program_sees_it_may_start_in_it_and_gets_it_again_if_it_is_missing() {
    let host = Host::new();
    host.start(&[
        "--name",
        "pad",
        "--scratch",
        "sh",
        "-c",
        "touch made && echo $HARNESS_TMP $PWD; cat",
    ]);
    let path = folder(&host, "pad");
    assert!(host.ok(&["describe", "pad"]).contains(path.to_str().unwrap()));
    for _ in 0..2 {
        assert_eq!(host.wait_for_text("pad", "/"), format!("{0} {0}", path.display()));
        fs::remove_dir_all(path.parent().unwrap()).unwrap();
        host.ok(&["restart", "pad"]);
    }
}

#[test]
fn removal_takes_any_tree_and_follows_no_link() {
    let host = Host::new();
    host.write("precious/file", "kept");
    let build = "ln -s ~/precious link; mkdir -p ro/locked; touch ro/locked/file; ln -s ~/precious ro/link; \
        chmod 0 ro/locked; chmod 500 ro; mkdir -p $(seq -s/ 500); seq 2000 | xargs touch -- 2>/dev/null; chmod 500 .";
    host.ok(&["run", "--wait", "--name", "tree", "--scratch", "sh", "-c", build]);
    host.ok(&[
        "run",
        "--wait",
        "--name",
        "swapped",
        "sh",
        "-c",
        "rmdir $HARNESS_TMP; ln -s ~/precious $HARNESS_TMP",
    ]);
    host.pad("cat");
    let kept = folder(&host, "pad");
    host.ok(&["rm", "tree", "swapped"]);
    let left: Vec<PathBuf> =
        fs::read_dir(kept.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!((left, host.read("precious/file").as_str()), (vec![kept], "kept"));
}

#[test]
fn removal_takes_the_recorded_path_and_a_record_with_none_gets_the_derived_one() {
    let host = Host::new();
    host.write("harness.toml", cats(&["moved", "bare", "outside"]));
    host.ok(&["up"]);
    let derived = ["moved", "bare", "outside"].map(|name| folder(&host, &format!("home/{name}")));
    let recorded = derived[0].with_file_name("of-a-former-scheme");
    fs::create_dir(&recorded).unwrap();
    fs::write(recorded.join("file"), "").unwrap();
    let outside = host.write("precious/file", "kept");
    edit_records(&host, |records| {
        records[0]["scratch_dir"] = recorded.to_str().into();
        records[1].as_object_mut().unwrap().remove("scratch_dir");
        records[2]["scratch_dir"] = host.private_root().join("../home/precious").to_str().into();
    });
    let now = ["moved", "bare", "outside"].map(|name| folder(&host, &format!("home/{name}")));
    assert_eq!(now, [recorded.clone(), derived[1].clone(), derived[2].clone()]);
    assert!(recorded.join("file").exists());
    host.ok(&["down"]);
    assert!(!recorded.exists() && !derived[1].exists() && outside.exists());
}

#[test]
fn two_names_that_lead_to_one_folder_get_different_ones() {
    let host = Host::new();
    host.write("harness.toml", cats(&["first", "second"]));
    host.ok(&["up"]);
    let contested = folder(&host, "home/first");
    edit_records(&host, |records| records[1]["scratch_dir"] = records[0]["scratch_dir"].take());
    assert_eq!(folder(&host, "home/second"), contested);
    let other = folder(&host, "home/first");
    assert!(other != contested && other.as_os_str().len() == contested.as_os_str().len());
}

#[test]
fn a_starting_server_sweeps_what_no_record_names_and_nothing_of_another_s() {
    let host = Host::new();
    host.write("harness.toml", cats(&["web"]));
    host.ok(&["up"]);
    host.pad("cat");
    let other =
        host.json(&["--socket", "other.sock", "run", "cat"])["harness_info"]["scratch_dir"].clone();
    let [recorded, abandoned, others] =
        [folder(&host, "home/web"), folder(&host, "pad"), other.as_str().unwrap().into()];
    for path in [&recorded, &abandoned, &others] {
        fs::write(path.join("file"), "").unwrap();
    }
    host.kill_server();
    host.ok(&["up"]);
    eventually("the sweep", || fs::read_dir(recorded.parent().unwrap()).unwrap().count() == 1);
    assert!(recorded.join("file").exists() && others.join("file").exists());
}
