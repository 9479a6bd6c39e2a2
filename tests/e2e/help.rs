//! Help, and mistakes on the command line.

use crate::support::Host;

#[test]
fn the_version_is_the_package_s() {
    let expected = format!("harness {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(Host::new().ok(&["--version"]), expected);
}

#[test]
fn an_unknown_verb_is_a_usage_error_with_a_next_step() {
    let host = Host::new();
    host.run(&["htop"]).assert_failed(2, "harness run htop");
    assert_eq!(host.error_code(&["htop"]), "bad_request");
}

#[test]
fn the_overview_fits_a_screen_and_names_every_verb() {
    let host = Host::new();
    let (overview, long_list) = (host.ok(&["--help"]), host.ok(&["help", "all"]));
    // The last row is for the shell's prompt.
    assert!(overview.lines().count() < 24, "{overview}");
    assert!(overview.lines().all(|line| line.len() <= 80), "{overview}");
    assert!(overview.contains("harness help all"));
    let table = host.json(&["help"]);
    assert_eq!(host.json(&["help", "all"]), table);
    for verb in table["verbs"].as_array().unwrap() {
        let (name, summary) = (verb["name"].as_str().unwrap(), verb["summary"].as_str().unwrap());
        let names_it = |line: &str| {
            name.split(' ').all(|word| line.split([' ', ',', '|']).any(|it| it == word))
        };
        assert!(overview.lines().any(names_it), "{name}");
        let explains_it =
            |line: &str| line.starts_with(&format!("  {name}  ")) && line.ends_with(summary);
        assert!(long_list.lines().any(explains_it), "{name}");
    }
}

fn manual(page: &str) -> String {
    std::fs::read_to_string(format!("{}/man/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn every_verb_has_help_and_an_entry_in_the_manual_with_each_flag() {
    let (host, page) = (Host::new(), manual("harness.1"));
    let table = host.json(&["help"]);
    let flags = |owner: &serde_json::Value| -> Vec<String> {
        owner["flags"]
            .as_array()
            .unwrap()
            .iter()
            .map(|flag| flag["name"].as_str().unwrap().into())
            .collect()
    };
    let has_flag =
        |text: &str, flag: &str| text.split_whitespace().any(|word| word == format!("-{flag}"));
    flags(&table).iter().for_each(|flag| assert!(has_flag(&page, flag), "--{flag}"));
    for verb in table["verbs"].as_array().unwrap() {
        let name = verb["name"].as_str().unwrap();
        let is_its = |entry: &&str| {
            entry.strip_prefix(name).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        };
        let entry =
            page.split("\n.It Cm ").find(is_its).unwrap_or_else(|| panic!("no entry for {name}"));
        let help = host.ok(&[&["help"], &name.split(' ').collect::<Vec<_>>()[..]].concat());
        for flag in flags(verb) {
            assert!(
                has_flag(entry, &flag) && help.contains(&format!("--{flag}")),
                "{name} --{flag}"
            );
        }
    }
}

#[test]
fn a_mistyped_verb_or_flag_gets_the_nearest() {
    let host = Host::new();
    host.run(&["atach"]).assert_failed(2, "try `harness attach`");
    host.run(&["run", "--detatch", "cat"]).assert_failed(2, "try --detach");
    host.run(&["daemon", "explode"]).assert_failed(2, "daemon explode");
    host.run(&["logs"]).assert_failed(2, "needs NAME");
}

#[test]
fn a_flag_takes_a_time_as_a_file_does() {
    let host = Host::new();
    let name = host.pad("echo ready; cat");
    host.ok(&["wait", "--for", "ready", "--timeout", "1m30s", &name]);
    for time in ["-1", "-1s", "inf", "nans", "1m30", "1e20h", ""] {
        host.run(&["wait", &format!("--timeout={time}"), &name]).assert_failed(2, "--timeout");
    }
}
