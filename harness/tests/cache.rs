//! The tool cache, against a channel and a provider mirror that the tests serve on loopback.
//!
//! Most tests ask for a provider that their scenario does not use. It is fetched all the same and no cluster starts, so
//! its package can hold a few bytes of text, and the run ends with "nothing ran".

#![allow(clippy::unwrap_used)]

mod support;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Cursor, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use rattler_conda_types::Subdir;
use rattler_conda_types::compression_level::CompressionLevel;
use rstest::rstest;
use serde_json::json;
use sha2::{Digest, Sha256};

use support::{Ran, Sandbox, signal, wait_for};

const PROGRAM: &str = "terraform-provider-demo";
const PACKAGE: &str = "terraform-provider-demo-1.0.0-0.conda";
const INDEX: &str = "repodata.json.zst";
const PASSWORD: &str = "open-sesame";
const SCENARIO: &str = r#"steps:
  - apply: |
      resource "kubectl_manifest" "it" {
        yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "it" } })
      }
"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Damage {
    CutOff,
    Corrupt,
    Absent,
    /// Half is sent, and the rest once the test clears the damage.
    Stalled,
}

/// Files by their last name.
#[derive(Default)]
struct Site {
    files: BTreeMap<String, Vec<u8>>,
    damage: Option<(&'static str, Damage)>,
    asked: Vec<String>,
}

fn answer(site: &Mutex<Site>, mut stream: impl Read + Write) -> std::io::Result<()> {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let name = head.first().and_then(|line| line.split(' ').nth(1)?.rsplit('/').next()).unwrap_or_default();
    let damage = || site.lock().unwrap().damage.filter(|(file, _)| *file == name).map(|(_, damage)| damage);
    site.lock().unwrap().asked.push(name.to_owned());
    let file = site.lock().unwrap().files.get(name).cloned();
    let Some(mut file) = file.filter(|_| damage() != Some(Damage::Absent)) else {
        return stream.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
    };
    let (length, half) = (file.len(), file.len() / 2);
    write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n")?;
    stream.write_all(&[b"connection: close\r\n\r\n", &file[..half]].concat())?;
    wait_for("the test to go on", || damage() != Some(Damage::Stalled));
    match damage() {
        Some(Damage::CutOff) => file.truncate(half),
        Some(Damage::Corrupt) => file[half..].fill(0xff),
        _ => {}
    }
    stream.write_all(&file[half..]).and_then(|()| stream.flush())
}

/// Serves on a free port, and returns it.
fn serve(site: &Arc<Mutex<Site>>, tls: Option<Arc<rustls::ServerConfig>>) -> u16 {
    let (listener, site) = (TcpListener::bind("127.0.0.1:0").unwrap(), site.clone());
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (site, tls) = (site.clone(), tls.clone());
            thread::spawn(move || match tls.map(|tls| rustls::ServerConnection::new(tls).unwrap()) {
                Some(connection) => answer(&site, rustls::StreamOwned::new(connection, stream)),
                None => answer(&site, stream),
            });
        }
    });
    port
}

fn platform() -> &'static str {
    Subdir::current().unwrap().as_str()
}

/// A cache that holds only the default tools, and a channel that has `demo@1.0.0`.
struct Setup {
    sandbox: Sandbox,
    site: Arc<Mutex<Site>>,
    port: u16,
}

impl Setup {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("it.yaml", SCENARIO);
        let usual =
            std::env::var_os("TFCONFORM_CACHE").map_or(dirs::cache_dir().unwrap().join("tfconform"), Into::into);
        fs::create_dir_all(sandbox.path("cache").join(platform())).unwrap();
        for entry in ["opentofu-1.11.5", "etcd-3.4.16", "kubernetes-server-1.34.3", "terraform-provider-kubectl-2.1.3"]
        {
            let warm = usual.join(platform()).join(entry);
            if !warm.exists() {
                sandbox.run(&["run", "--check=core", "it.yaml"]).assert_exit(0);
            }
            symlink(warm, sandbox.path("cache").join(platform()).join(entry)).unwrap();
        }

        let program = sandbox.script(&format!("package/bin/{PROGRAM}_v1.0.0"), "the program");
        let (mut package, root, level) = (Cursor::new(Vec::new()), sandbox.path("package"), CompressionLevel::Lowest);
        rattler_package_streaming::write::write_conda_package(
            &mut package,
            &root,
            &[program],
            level,
            None,
            "demo",
            None,
            None,
        )
        .unwrap();
        let package = package.into_inner();
        let index = json!({"packages.conda": {PACKAGE: {"sha256": hex::encode(Sha256::digest(&package))}}});
        let index = zstd::encode_all(index.to_string().as_bytes(), 1).unwrap();
        let files = [(PACKAGE.to_owned(), package), (INDEX.to_owned(), index)].into();
        let site = Arc::new(Mutex::new(Site { files, ..Site::default() }));
        Self { port: serve(&site, None), sandbox, site }
    }

    fn command(&self, options: &[&str]) -> Command {
        let mut command = self.sandbox.command(&[&["run", "--check=core", "it.yaml"], options].concat());
        command.env("TFCONFORM_CHANNEL", format!("http://user:{PASSWORD}@127.0.0.1:{}/channel", self.port));
        command.env("TFCONFORM_CACHE", self.sandbox.path("cache")).env("NO_PROXY", "127.0.0.1");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    fn expect(&self, command: &mut Command, code: i32, says: &str) -> Ran {
        let ran = self.sandbox.read(command.output().unwrap());
        assert!(ran.assert_exit(code).text.contains(says) && !ran.text.contains(PASSWORD), "{}", ran.text);
        ran
    }

    fn demo(&self) -> Command {
        self.command(&["--provider", "demo@1.0.0"])
    }

    fn entry(&self, name: &str) -> PathBuf {
        self.sandbox.path("cache").join(platform()).join(name)
    }

    fn damage(&self, damage: Option<(&'static str, Damage)>) {
        self.site.lock().unwrap().damage = damage;
    }

    fn asked(&self, file: &str) -> usize {
        self.site.lock().unwrap().asked.iter().filter(|name| *name == file).count()
    }

    #[track_caller]
    fn assert_cached(&self, cached: bool) {
        let entry = self.entry("terraform-provider-demo-1.0.0");
        assert_eq!(
            entry.exists().then(|| fs::read(entry.join(PROGRAM)).unwrap()),
            cached.then(|| b"the program".into())
        );
    }

    #[track_caller]
    fn assert_a_run_fills_the_cache(&self) {
        self.damage(None);
        self.expect(&mut self.demo(), 2, "nothing ran");
        self.assert_cached(true);
        assert!(fs::read_dir(self.entry(".staging")).unwrap().flatten().all(|left| left.path().is_file()));
    }
}

#[rstest]
#[case(PACKAGE, Damage::CutOff, 3, "cannot download terraform-provider-demo")]
#[case(PACKAGE, Damage::Corrupt, 3, "its checksum is")]
#[case(PACKAGE, Damage::Absent, 3, "has no such file")]
#[case(INDEX, Damage::CutOff, 3, "cannot download repodata")]
#[case(INDEX, Damage::Corrupt, 3, "cannot download repodata")]
#[case::platform_with_no_build(INDEX, Damage::Absent, 2, "registry:NAMESPACE/NAME@VERSION")]
fn a_damaged_download_is_named_and_not_kept(
    #[case] file: &'static str,
    #[case] damage: Damage,
    #[case] code: i32,
    #[case] says: &str,
) {
    let setup = Setup::new();
    setup.damage(Some((file, damage)));
    setup.expect(&mut setup.demo(), code, says);
    setup.assert_cached(false);
    setup.assert_a_run_fills_the_cache();
}

#[rstest]
fn a_run_that_ends_in_mid_download_spoils_nothing(#[values(false, true)] killed: bool) {
    let setup = Setup::new();
    setup.damage(Some((PACKAGE, Damage::Stalled)));
    let mut run = setup.demo().spawn().unwrap();
    wait_for("the download", || setup.asked(PACKAGE) == 1);
    let which = if killed { rustix::process::Signal::KILL } else { rustix::process::Signal::INT };
    signal(run.id().try_into().unwrap(), which);
    assert_eq!(run.wait().unwrap().code(), (!killed).then_some(130));
    setup.assert_cached(false);
    setup.assert_a_run_fills_the_cache();
    setup.sandbox.assert_nothing_is_left();
}

#[test]
fn a_tool_that_is_damaged_in_the_cache_is_fetched_again() {
    let setup = Setup::new();
    setup.assert_a_run_fills_the_cache();
    fs::write(setup.entry("terraform-provider-demo-1.0.0").join(PROGRAM), "the pro").unwrap();
    setup.expect(setup.demo().arg("--offline"), 2, "in the tool cache is damaged");
    setup.assert_a_run_fills_the_cache();
}

#[test]
fn two_runs_on_a_cold_cache_download_once() {
    let setup = Setup::new();
    setup.damage(Some((PACKAGE, Damage::Stalled)));
    let runs = ["one", "two"].map(|out| setup.demo().args(["--out", out]).spawn().unwrap());
    let lock = setup.entry(".staging/terraform-provider-demo-1.0.0.lock");
    wait_for("both to want the package", || runs.iter().all(|run| open_files(run.id()).contains(&lock)));
    setup.damage(None);
    for run in runs {
        let ran = setup.sandbox.read(run.wait_with_output().unwrap());
        assert!(ran.text.contains("nothing ran"), "{}", ran.text);
    }
    setup.assert_cached(true);
    assert_eq!(setup.asked(PACKAGE), 1);
}

#[test]
fn two_runs_that_want_the_index_at_once_fetch_it_once() {
    let setup = Setup::new();
    setup.damage(Some((INDEX, Damage::Stalled)));
    let runs = ["one", "two"].map(|out| setup.demo().args(["--out", out]).spawn().unwrap());
    let is_its_lock = |path: PathBuf| path.to_string_lossy().ends_with(".json.lock");
    wait_for("both to want the index", || runs.iter().all(|run| open_files(run.id()).into_iter().any(is_its_lock)));
    setup.damage(None);
    for run in runs {
        let ran = setup.sandbox.read(run.wait_with_output().unwrap());
        assert!(ran.text.contains("nothing ran"), "{}", ran.text);
    }
    assert_eq!(setup.asked(INDEX), 1);
}

#[test]
fn a_recent_index_lists_the_versions_but_a_version_that_it_lacks_is_looked_up_again() {
    let setup = Setup::new();
    setup.assert_a_run_fills_the_cache();
    let list_versions = || setup.expect(&mut setup.command(&["--cluster=local@1.20"]), 2, "has no build of");
    list_versions();
    assert_eq!(setup.asked(INDEX), 1);
    setup.expect(&mut setup.command(&["--provider=demo@1.1.0"]), 2, "the nearest are 1.0.0");
    assert_eq!(setup.asked(INDEX), 2);

    let mut entries = fs::read_dir(setup.entry("")).unwrap().flatten().map(|entry| entry.path());
    let index = entries.find(|path| path.to_string_lossy().ends_with(".json")).unwrap();
    fs::File::open(index).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    list_versions();
    assert_eq!(setup.asked(INDEX), 3);
}

fn open_files(process: u32) -> Vec<PathBuf> {
    let files = fs::read_dir(format!("/proc/{process}/fd")).unwrap();
    files.flatten().filter_map(|file| fs::read_link(file.path()).ok()).collect()
}

#[test]
fn offline_needs_a_warm_cache_and_a_warm_cache_needs_no_channel() {
    let setup = Setup::new();
    setup.expect(setup.demo().arg("--offline"), 2, "run once without --offline");
    assert_eq!((setup.asked(INDEX), setup.asked(PACKAGE)), (0, 0));
    setup.assert_a_run_fills_the_cache();
    setup.expect(setup.demo().arg("--offline"), 2, "nothing ran");
    setup.expect(setup.demo().args(["--cluster", "local@1.34"]), 2, "nothing ran");
    assert_eq!((setup.asked(INDEX), setup.asked(PACKAGE)), (1, 1));
}

#[rstest]
#[case("--provider=demo@1.1.0", "has no terraform-provider-demo 1.1.0", "the nearest are 1.0.0")]
#[case("--provider=other@1.0.0", "has no build of terraform-provider-other for", "or a binary's path")]
#[case("--engine=tofu@1.0.0", "has no build of opentofu for", "install the engine")]
#[case("--cluster=local@1.20", "has no build of kubernetes-server for", "use --cluster kind, k3s or kubeconfig")]
fn what_the_channel_lacks_is_bad_usage(#[case] option: &str, #[case] cause: &str, #[case] alternative: &str) {
    let setup = Setup::new();
    let ran = setup.expect(&mut setup.command(&[option]), 2, cause);
    assert!(ran.text.contains(alternative), "{}", ran.text);
}

/// The real provider, the real engine's `init`, and a scenario on a real cluster.
#[test]
fn the_engine_installs_a_registry_provider_from_the_caller_s_mirror() {
    let setup = Setup::new();
    let program = setup.entry("terraform-provider-kubectl-2.1.3/terraform-provider-kubectl");
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    archive.start_file("terraform-provider-kubectl", stored.unix_permissions(0o755)).unwrap();
    std::io::copy(&mut fs::File::open(program).unwrap(), &mut archive).unwrap();
    let target = format!("{}_{}", std::env::consts::OS, if cfg!(target_arch = "x86_64") { "amd64" } else { "arm64" });
    setup.site.lock().unwrap().files.extend([
        ("index.json".to_owned(), json!({"versions": {"7.0.0": {}}}).to_string().into()),
        ("7.0.0.json".to_owned(), json!({"archives": {target: {"url": "it.zip"}}}).to_string().into()),
        ("it.zip".to_owned(), archive.finish().unwrap().into_inner()),
    ]);
    let rcgen::CertifiedKey { cert, signing_key } = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    #[allow(deprecated)]
    let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(signing_key.serialize_der());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let port = serve(&setup.site, Some(tls.with_single_cert(vec![cert.der().clone()], key.into()).unwrap().into()));
    let settings = format!("provider_installation {{\n network_mirror {{ url = \"https://127.0.0.1:{port}/\" }}\n}}\n");
    let (settings, roots) = (setup.sandbox.write("mirror.tfrc", settings), setup.sandbox.write("ca.pem", cert.pem()));
    let command = |version: &str| {
        let mut command = setup.command(&["--provider", &format!("registry:mirror.invalid/acme/kubectl@{version}")]);
        command.env("TF_CLI_CONFIG_FILE", &settings).env("SSL_CERT_FILE", &roots);
        command
    };

    setup.expect(&mut command("8.0.0"), 2, "the registry has no mirror.invalid/acme/kubectl 8.0.0");
    setup.damage(Some(("it.zip", Damage::Absent)));
    setup.expect(&mut command("7.0.0"), 3, "cannot download mirror.invalid/acme/kubectl 7.0.0");
    setup.damage(None);
    let passed = "kubectl@7.0.0  tofu@1.11.5  local@1.34.3\n   PASS it\n";
    setup.expect(&mut command("7.0.0"), 0, passed);
    setup.expect(command("7.0.0").arg("--offline"), 0, passed);
    assert_eq!(setup.asked("it.zip"), 2);
}

#[test]
fn what_can_run_does_when_one_tool_cannot_be_had() {
    let setup = Setup::new();
    setup.sandbox.write("chart.yaml", "steps:\n  - apply: |\n      resource \"helm_release\" \"it\" {}\n");
    setup.sandbox.write("switch.yaml", format!("{SCENARIO}  - provider: kubectl@2.0.0\n"));
    // The downloads of the default Helm provider and the second engine fail. The index has no build at all of the
    // other kubectl provider, which is how some defaults are missing on aarch64.
    let mut command =
        setup.command(&["chart.yaml", "switch.yaml", "--engine=tofu@1.11.5", "--engine=terraform@1.15.5"]);
    let ran = setup.expect(&mut command, 3, "5 errors; 1 as expected");
    assert!(ran.text.contains("PASS it on tofu@1.11.5\n"), "{}", ran.text);
    let results = ran.results().iter().map(|it| json!([it["scenario"], it["engine"], it["outcome"]]));
    let expected = json!([
        ["chart", "terraform@1.15.5", "error"],
        ["chart", "tofu@1.11.5", "error"],
        ["it", "terraform@1.15.5", "error"],
        ["it", "tofu@1.11.5", "pass"],
        ["switch", "terraform@1.15.5", "error"],
        ["switch", "tofu@1.11.5", "error"],
    ]);
    assert_eq!(json!(results.collect::<Vec<_>>()), expected);
    assert!(ran.results()[1]["reason"].to_string().contains("terraform-provider-helm"), "{}", ran.text);
    assert!(ran.results()[5]["reason"].to_string().contains("has no build of"), "{}", ran.text);
}

/// The wrapper is a stand-in for that of `setup-opentofu`, which finds the engine by this variable.
#[test]
fn an_engine_behind_a_setup_action_s_wrapper_is_used_directly() {
    let setup = Setup::new();
    setup.sandbox.script("bin/tofu", "#!/bin/sh\nexec \"$TOFU_CLI_PATH/tofu-bin\" \"$@\"\n");
    symlink(setup.entry("opentofu-1.11.5/tofu"), setup.sandbox.path("bin/tofu-bin")).unwrap();
    let (mut command, folder) = (setup.demo(), setup.sandbox.path("bin"));
    command.args(["--engine", "tofu"]).env("TOFU_CLI_PATH", &folder);
    command.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    setup.expect(&mut command, 2, "nothing ran");
}

#[test]
fn a_kind_on_path_is_not_given_the_pinned_images() {
    let setup = Setup::new();
    setup.sandbox.script("bin/kind", "#!/bin/sh\nexit 1\n");
    let mut command = setup.command(&["--cluster", "kind", "--offline"]);
    command.env("PATH", format!("{}:{}", setup.sandbox.path("bin").display(), std::env::var("PATH").unwrap()));
    command.env("DOCKER_HOST", format!("unix://{}", setup.sandbox.path("absent.sock").display()));
    setup.expect(&mut command, 2, "kubernetes-kind-0.31.0 is not in the cache");
    setup.expect(command.args(["--image", "mine"]), 3, "Docker does not answer");
}

#[test]
fn dev_overrides_are_named_when_they_keep_terraform_from_installing() {
    let sandbox = Sandbox::new();
    sandbox.write("it.yaml", SCENARIO);
    let folder = sandbox.write("build/none", "").with_file_name("");
    let methods = format!(
        "dev_overrides {{\n \"mirror.invalid/acme/kubectl\" = {folder:?}\n}}\nfilesystem_mirror {{\n path = {folder:?}\n}}"
    );
    let settings = sandbox.write("dev.tfrc", format!("provider_installation {{\n{methods}\n}}\n"));
    let mut command = sandbox.command(&["run", "--check=core", "it.yaml", "--engine=terraform@1.15.5"]);
    command.arg("--provider=registry:mirror.invalid/acme/kubectl@7.0.0").env("TF_CLI_CONFIG_FILE", settings);
    let ran = sandbox.read(command.output().unwrap());
    assert!(ran.assert_exit(2).text.contains("has `dev_overrides` for it"), "{}", ran.text);
}
