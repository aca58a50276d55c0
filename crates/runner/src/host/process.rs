//! Child processes, each in a group of its own that goes when its handle does.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::process::{ExitStatus, Stdio};

use futures::StreamExt;
use rustix::process::{Pid, Signal, kill_process_group};
use tfconform_core::error::Fault;
use tokio::io::AsyncRead;
use tokio::process::Command;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::{Entry, Host, RUN_VARIABLE, Record};

const LONGEST_LINE: usize = 16 << 20;

/// The part of the caller's environment that says how to reach the world, for charts and the like.
const INHERITED: &[&str] = &["PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

pub fn inherited() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| INHERITED.iter().any(|kept| name.eq_ignore_ascii_case(kept)))
}

pub struct Child {
    pub process: tokio::process::Child,
    group: Option<Pid>,
    record: Option<Record>,
}

/// The end of what a command printed.
pub struct Output {
    pub status: ExitStatus,
    pub text: String,
}

impl Host {
    /// A command with no input and an empty environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env(RUN_VARIABLE, &self.id).stdin(Stdio::null()).process_group(0);
        command
    }

    pub fn spawn(&self, command: &mut Command) -> Result<Child, Fault> {
        let program = std::path::PathBuf::from(command.as_std().get_program());
        let process = command.spawn().map_err(Fault::file("start", &program))?;
        let id = process.id().and_then(|id| i32::try_from(id).ok()).unwrap_or_default();
        let mut child = Child { process, group: Pid::from_raw(id), record: None };
        child.record = Some(self.record(&Entry::Group(id))?);
        Ok(child)
    }

    /// Runs a command to its end. Lines of standard output that `take` does not accept join those of standard error.
    pub async fn run(&self, command: &mut Command, mut take: impl FnMut(&str) -> bool) -> Result<Output, Fault> {
        let mut child = self.spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let (mut out, mut err) = (Tail::default(), Tail::default());
        let (stdout, stderr) = (child.process.stdout.take(), child.process.stderr.take());
        let untaken = Tail::read(stdout, |line| {
            if !take(line) {
                out.push(line);
            }
        });
        let ended = async {
            let status = child.process.wait().await;
            // What it started may hold the pipes open.
            child.kill();
            status
        };
        let ((), (), status) = tokio::join!(untaken, Tail::read(stderr, |line| err.push(line)), ended);
        Ok(Output {
            status: status.map_err(Fault::doing("wait for a process"))?,
            text: format!("{out}{err}").trim().to_owned(),
        })
    }
}

impl Child {
    pub fn exited(&mut self) -> Option<ExitStatus> {
        self.process.try_wait().ok().flatten()
    }

    pub fn kill(&mut self) {
        if let Some(group) = self.group.take() {
            let _ = kill_process_group(group, Signal::KILL);
        }
        self.record.take().iter().for_each(Record::close);
    }

    /// Lets it outlive the handle. It stays in the journal.
    pub fn release(&mut self) {
        (self.group, self.record) = (None, None);
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The last lines of an output that may have no end. A line is kept whole or not at all.
#[derive(Clone, Debug, Default)]
pub struct Tail {
    lines: VecDeque<String>,
    bytes: usize,
}

impl Tail {
    const LINES: usize = 200;
    const BYTES: usize = 1 << 20;

    pub fn push(&mut self, line: &str) {
        self.bytes += line.len();
        while (self.lines.len() == Self::LINES || self.bytes > Self::BYTES)
            && let Some(oldest) = self.lines.pop_front()
        {
            self.bytes -= oldest.len();
        }
        self.lines.push_back(line.to_owned());
    }

    /// Calls `each` for every line until the stream ends, passing over lines too long to hold.
    pub async fn read(stream: Option<impl AsyncRead + Unpin>, mut each: impl FnMut(&str)) {
        let Some(stream) = stream else { return };
        let mut lines =
            FramedRead::new(stream, AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LONGEST_LINE));
        // After an error the stream yields one `None`, and then goes on.
        let mut failed = false;
        loop {
            match lines.next().await {
                Some(Ok(line)) => each(&String::from_utf8_lossy(&line)),
                Some(Err(tokio_util::codec::AnyDelimiterCodecError::MaxChunkLengthExceeded)) => failed = true,
                None if failed => failed = false,
                Some(Err(_)) | None => return,
            }
            tokio::task::consume_budget().await;
        }
    }
}

impl fmt::Display for Tail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
