//! The server's processes: starting them, and seeing that none outlives the relay.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{self as system, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

/// For a server to end by itself once its input has, if the client still waits for answers, and if it does not.
const TIME_TO_ANSWER: Duration = Duration::from_secs(6);
const TIME_TO_END: Duration = Duration::from_secs(2);
/// The official clients kill the relay two seconds after their own signal, so this must be shorter.
const TIME_AFTER_SIGNAL: Duration = Duration::from_secs(1);
/// For a client to read what is left, when nobody is in a hurry.
const TIME_TO_READ: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(20);

pub enum Event {
    /// It has closed its output or its input.
    ClientGone,
    /// Everything for it has been written.
    ClientServed,
    Signal(i32),
    Exited(u8),
    OutputEnded,
    NoChildrenLeft,
}

pub struct Server {
    group: Pid,
    sender: Sender<Event>,
    events: Receiver<Event>,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    client_gone: bool,
    client_served: bool,
    signal: Option<i32>,
    status: Option<u8>,
    output_ended: bool,
    no_children_left: bool,
}

impl Server {
    /// Starts the command, and returns its input and its output too.
    pub fn start(command: &[OsString]) -> Result<(Self, (File, File))> {
        let (program, arguments) = command.split_first().context("name the server's command after --")?;
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        // A descendant that leaves the group, as a browser does, then becomes this process's child when orphaned.
        #[cfg(target_os = "linux")]
        let _ = system::set_child_subreaper(Some(system::getpid()));
        let mut child = Command::new(program)
            .args(arguments)
            .env_remove("PREFLIGHT_TOKEN")
            .env_remove("OPERATOR_KEY")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;

        let ((sender, events), group) = (mpsc::channel(), Pid::from_child(&child));
        let (of_signals, of_exits) = (sender.clone(), sender.clone());
        thread::spawn(move || signals.forever().try_for_each(|signal| of_signals.send(Event::Signal(signal))));
        thread::spawn(move || reap(group, &of_exits));
        let pipes = (OwnedFd::from(input).into(), OwnedFd::from(output).into());
        Ok((Self { group, sender, events, seen: Seen::default() }, pipes))
    }

    pub fn events(&self) -> Sender<Event> {
        self.sender.clone()
    }

    /// Waits for either side to end, ends every process, and returns the server's exit code.
    pub fn supervise(&mut self, awaits_answers: impl Fn() -> bool) -> u8 {
        let is_over = |seen: &Seen| seen.status.is_some() || seen.signal.is_some();
        self.wait(Duration::MAX, |seen| is_over(seen) || seen.client_gone || seen.output_ended);
        let deadline = Instant::now() + TIME_TO_ANSWER;
        while awaits_answers()
            && Instant::now() < deadline
            && !self.wait(POLL, |seen| is_over(seen) || seen.output_ended)
        {}
        self.wait(TIME_TO_END, is_over);

        self.signal(self.seen.signal.and_then(Signal::from_named_raw).unwrap_or(Signal::TERM));
        let deadline = Instant::now() + TIME_AFTER_SIGNAL;
        while !self.wait(POLL, |seen| seen.no_children_left) && Instant::now() < deadline + TIME_AFTER_SIGNAL {
            if Instant::now() >= deadline {
                self.signal(Signal::KILL);
            }
        }
        // Where orphans are not adopted, the rest of the group cannot be waited for.
        if cfg!(not(target_os = "linux")) {
            self.signal(Signal::KILL);
        }
        self.wait_for_client(|seen| seen.output_ended);
        self.seen.status.unwrap_or(1)
    }

    /// Waits until the last answers have been written.
    pub fn linger(&mut self) {
        self.wait_for_client(|seen| seen.client_served);
    }

    fn wait_for_client(&mut self, is_done: impl Fn(&Seen) -> bool) {
        self.wait(TIME_TO_READ, |seen| is_done(seen) || seen.signal.is_some());
        self.wait(10 * POLL, is_done);
    }

    /// Says whether the condition was met in time.
    fn wait(&mut self, limit: Duration, is_met: impl Fn(&Seen) -> bool) -> bool {
        let start = Instant::now();
        while !is_met(&self.seen) {
            match self.events.recv_timeout(limit.saturating_sub(start.elapsed())) {
                Ok(Event::ClientGone) => self.seen.client_gone = true,
                Ok(Event::ClientServed) => self.seen.client_served = true,
                Ok(Event::Signal(signal)) => self.seen.signal = Some(signal),
                Ok(Event::Exited(status)) => self.seen.status = Some(status),
                Ok(Event::OutputEnded) => self.seen.output_ended = true,
                Ok(Event::NoChildrenLeft) => self.seen.no_children_left = true,
                Err(_) => return false,
            }
        }
        true
    }

    fn signal(&self, signal: Signal) {
        _ = system::kill_process_group(self.group, signal);
        if !self.seen.no_children_left {
            let adopted = children().filter(|child| system::getpgid(Some(*child)) != Ok(self.group));
            adopted.for_each(|child| _ = system::kill_process(child, signal));
        }
    }
}

fn reap(server: Pid, events: &Sender<Event>) {
    while let Ok(Some((child, status))) = rustix::io::retry_on_intr(|| system::wait(WaitOptions::empty())) {
        if child == server {
            let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
            _ = events.send(Event::Exited(code.unwrap_or(1) as u8));
        }
    }
    _ = events.send(Event::NoChildrenLeft);
}

/// This process's children, where the system lists them.
fn children() -> impl Iterator<Item = Pid> {
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The command's name comes in brackets and may hold anything. Then come the state and the parent.
        let parent: u32 = String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        (parent == std::process::id()).then_some(pid)
    })
}
