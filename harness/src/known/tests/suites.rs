//! Scenarios that are gone, or renamed.

use super::*;

impl Saved {
    /// The scenarios of these ids, as if they were all that is in a folder beside the file.
    fn suite(&self, folder: &str, ids: &[&str]) -> WholeSuite {
        let folder = self.0.path().join(folder);
        fs::create_dir_all(&folder).unwrap();
        let text = "steps: [{ apply: 'resource \"helm_release\" \"a\" {}' }]";
        let scenarios: Vec<_> = ids.iter().map(|id| Scenario::parse(Path::new(id), text).unwrap().into()).collect();
        WholeSuite::of(&[folder], &scenarios).unwrap()
    }

    fn bless_on(&self, suite: &WholeSuite, failing: &[&str]) -> String {
        let results: Vec<_> = failing.iter().map(|id| result(id, "helm@3.1.2", &["/a"])).collect();
        self.load().bless(&results, &Scope::default(), Some(suite)).unwrap();
        fs::read_to_string(self.path()).unwrap()
    }
}

#[test]
fn a_scenario_is_gone_only_if_the_run_has_all_that_the_file_was_blessed_on() {
    let saved = Saved::new("");
    let blessed = saved.bless_on(&saved.suite("all", &["a", "b"]), &["a", "b"]);
    assert!(blessed.contains("suite: [\"all\"]"), "{blessed}");
    let gone = |folder| saved.load().gone(&saved.suite(folder, &["a"])).into_keys().collect::<Vec<_>>().concat();
    assert_eq!(["all", ".", "all/part", "other"].map(gone), ["b", "b", "", ""]);

    assert_eq!(saved.bless_on(&saved.suite("all/part", &["a"]), &["a"]), blessed);
    assert_eq!(saved.bless_on(&saved.suite("other", &["a"]), &["a"]), blessed);
    let filtered = saved.bless_on(&saved.suite("all", &["a", "c"]).sampled(), &["c"]);
    assert!(filtered.starts_with(&blessed) && filtered.contains("  c:"), "{filtered}");
    assert!(!saved.bless_on(&saved.suite("all", &["a"]), &["a"]).contains("  b:"));
}

#[test]
fn a_file_that_serves_two_suites_loses_no_entry_and_gets_a_hint() {
    let saved = Saved::new("");
    let ours = saved.suite("ours", &["a"]);
    let theirs = saved.suite("theirs", &["b"]);
    saved.bless_on(&ours, &["a"]);
    let both = saved.bless_on(&theirs, &["b"]);
    assert!(!both.contains("suite:") && saved.load().gone(&ours).is_empty(), "{both}");
    assert_eq!(saved.bless_on(&ours, &["a"]), both);
    assert!(saved.load().hints(&[], Some(&ours))[0].contains("that this run does not have: b."));
}

#[test]
fn a_renamed_scenario_keeps_its_reason_and_one_among_fixtures_is_not_gone() {
    let saved = Saved::new("");
    saved.bless_on(&saved.suite("s", &["old"]), &["old"]);
    let text = fs::read_to_string(saved.path()).unwrap();
    fs::write(saved.path(), regex::Regex::new("reason: .*").unwrap().replace(&text, "reason: Mine.").as_ref()).unwrap();
    let text = saved.bless_on(&saved.suite("s", &["new"]), &["new"]);
    assert!(text.contains("Mine.") && !text.contains("old:"), "{text}");

    let saved = Saved::new("");
    saved.bless_on(&saved.suite("s/fixtures", &["a"]), &["a"]);
    assert!(saved.load().gone(&saved.suite("s", &["b"])).is_empty());
}

/// A file for the suite `s` in which each of these scenarios has its own reason, for an open range and for another engine.
fn with_reasons(ids: &[&str]) -> Saved {
    let mut text = "format: 4\nsuite: [s]\nscenarios:\n".to_owned();
    for id in ids {
        text += &format!(
            "  {id}:\n    - {{ provider: helm, versions: '>=2', reason: Of {id}., findings: [{AT_A}] }}\n    \
             - {{ provider: helm, versions: '*', engines: {{ terraform: '*' }}, reason: Rare., refused: true }}\n"
        );
    }
    Saved::new(&text)
}

#[test]
fn renamed_scenarios_with_the_same_findings_each_keep_all_their_entries() {
    let saved = with_reasons(&["limits", "volume"]);
    let before = saved.load().contents.scenarios;
    let renamed = ["a-volume", "the-limits"];
    saved.bless_on(&saved.suite("s", &renamed), &renamed);
    let expected = [(renamed[0], &before["volume"]), (renamed[1], &before["limits"])];
    assert_eq!(saved.load().contents.scenarios, expected.map(|(id, entries)| (id.to_owned(), entries.clone())).into());
}

#[test]
fn a_renamed_scenario_that_was_blessed_alone_first_gets_its_entries_later() {
    let saved = with_reasons(&["old"]);
    let before = saved.load().contents.scenarios;
    saved.bless_on(&saved.suite("s", &["new"]).sampled(), &["new"]);
    saved.bless_on(&saved.suite("s", &["new"]), &["new"]);
    assert_eq!(saved.load().contents.scenarios, [("new".to_owned(), before["old"].clone())].into());
}

#[test]
fn a_scenario_with_a_reason_of_its_own_inherits_nothing() {
    let saved = with_reasons(&["gone", "kept"]);
    let before = saved.load().contents.scenarios;
    saved.bless_on(&saved.suite("s", &["kept"]), &["kept"]);
    assert_eq!(saved.load().contents.scenarios, [("kept".to_owned(), before["kept"].clone())].into());
}

#[test]
fn a_rename_that_is_blessed_with_a_version_that_was_not_listed_keeps_the_entries() {
    let saved = with_reasons(&["old"]);
    let text = fs::read_to_string(saved.path()).unwrap().replace(">=2", "2.0.0");
    fs::write(saved.path(), text).unwrap();
    let text = saved.bless_on(&saved.suite("s", &["new"]), &["new"]);
    assert!(text.contains("2.0.0 || 3.1.2") && text.contains("Of old.") && !text.contains("old:"), "{text}");
}

#[test]
fn an_entry_whose_versions_were_widened_is_the_user_s_although_its_reason_is_generated() {
    let saved = with_reasons(&["gone"]);
    let text = saved.bless_on(&saved.suite("s", &["kept"]).sampled(), &["kept"]);
    fs::write(saved.path(), text.replace("\"3.1.2\"", "\">=3\"")).unwrap();
    let before = saved.load().contents.scenarios;
    saved.bless_on(&saved.suite("s", &["kept"]), &["kept"]);
    assert_eq!(saved.load().contents.scenarios, [("kept".to_owned(), before["kept"].clone())].into());
}
