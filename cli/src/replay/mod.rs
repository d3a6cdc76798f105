//! `preflight replay`: runs the tool calls in real logs through the guard, and suggests a policy.

mod files;
mod passed_over;
mod table;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use clap::Args;
use indicatif::ProgressBar;
use preflight_engine::{Amount, Estimate};
use preflight_outside::Settings;
use preflight_replay::{FORMATS, Findings, Mode, Prices, Replay, Tools};
use preflight_shell::read_policy;

use self::files::LogFile;
use self::passed_over::PassedOver;
use self::table::Closing;
use crate::terminal::{self, dollars};

#[derive(Args)]
pub struct ReplayArgs {
    /// Logs of an agent or of the guard, or folders of them: JSON or JSON Lines, plain or gzip. `-` is standard input.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Show what `preflight wrap` would have done under this policy.
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Print a policy that reuses the tools whose repeats all gave the same result.
    #[arg(long, conflicts_with_all = ["policy", "json"])]
    suggest: bool,
    /// The result of an MCP tools/list call: the schemas, and which tools are read-only.
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
    /// Tools that change nothing. Only their results can be reused.
    #[arg(long, value_name = "TOOL,...", value_delimiter = ',')]
    read_only: Vec<String>,
    /// What a call costs in USD: 0.01 for every tool, or TOOL=0.01 for one. May be repeated.
    #[arg(long, value_name = "[TOOL=]USD", value_parser = price)]
    price: Vec<(Option<String>, Amount)>,
    /// What a decision costs in USD.
    #[arg(long, value_name = "USD", value_parser = dollars, default_value_t = Estimate::DEFAULT_FEE)]
    fee: Amount,
    /// Print JSON instead of a table.
    #[arg(long)]
    json: bool,
}

impl ReplayArgs {
    pub fn run(self) -> Result<()> {
        let mut replay = Replay::new(self.tools()?);
        let passed_over = read_logs(&self.files, &mut replay)?;
        let prices = Prices { given: self.price, fee: self.fee };
        let Findings { summary, policy, warnings } = replay.finish(&prices);
        let warn = |warning: &String| terminal::complain(&format!("warning: {warning}"));
        passed_over.warning().iter().for_each(warn);
        ensure!(summary.total.calls > 0, "found no tool calls. The formats that can be read are {FORMATS}");
        warnings.iter().for_each(warn);
        let has_prices = !prices.given.is_empty() || summary.total.savings_usd > Amount::ZERO;
        match policy {
            Some(policy) => policy.lines().try_for_each(|line| terminal::print(&terminal::printable(line))),
            None if self.json => terminal::print_json(&summary),
            None => table::print_summary(&summary, Closing { has_prices, has_policy: self.policy.is_some() }),
        }
    }

    fn tools(&self) -> Result<Tools> {
        let catalog = preflight_catalog_files::load(Settings::from_env().get("CATALOG_PATH")).map_err(Error::msg)?;
        let mode = match &self.policy {
            Some(path) => Mode::Policy(read_policy(path, &catalog).map_err(Error::msg)?),
            None if self.suggest => Mode::Suggest,
            None => Mode::ReadOnly,
        };
        let mut tools = Tools::new(mode, catalog, &self.read_only);
        if let Some(path) = &self.tools {
            read_tools(path, &mut tools)?;
        }
        Ok(tools)
    }
}

fn read_tools(path: &Path, tools: &mut Tools) -> Result<()> {
    let cannot_read = || format!("cannot read {}", path.display());
    let text = files::decode(terminal::open(path)?).with_context(cannot_read)?;
    let reading = files::read_documents(text, |document, _| tools.learn_from_list(document));
    reading.fault.map_or(Ok(()), Err).with_context(cannot_read)?;
    if let Some(line) = reading.bad_lines.first {
        bail!("{}: line {line} is not JSON", cannot_read());
    }
    ensure!(!tools.is_empty(), "{} defines no tools: expected the result of tools/list", path.display());
    Ok(())
}

fn read_logs(paths: &[PathBuf], replay: &mut Replay) -> Result<PassedOver> {
    let mut passed_over = PassedOver::default();
    let logs = files::find(paths, |fault| passed_over.add_unreadable(fault))?;
    let progress = match logs.iter().map(|log| log.bytes).sum() {
        Some(bytes) => terminal::progress(ProgressBar::new(bytes), "{bar:30} {bytes} of {total_bytes}, {eta} left"),
        None => terminal::progress(ProgressBar::no_length(), "{bytes} read"),
    };
    for log in &logs {
        let read = match terminal::open(&log.path) {
            Err(fault) if log.is_named => return Err(fault),
            opened => opened.and_then(|bytes| read_log(log, progress.wrap_read(bytes), replay, &mut passed_over)),
        };
        match read {
            Err(fault) => passed_over.add_unreadable(format!("{}: {}", log.path.display(), fault.root_cause())),
            Ok(()) if !replay.file_has_calls() => passed_over.add_file_without_calls(&log.path),
            Ok(()) => {}
        }
    }
    Ok(passed_over)
}

fn read_log(
    log: &LogFile,
    bytes: impl Read + 'static,
    replay: &mut Replay,
    passed_over: &mut PassedOver,
) -> Result<()> {
    replay.start_file(&log.path.parent().unwrap_or(&log.path).to_string_lossy());
    let mut text = files::decode(bytes)?;
    if !log.has_the_name_of_a_log() && !files::starts_like_json(&mut text)? {
        return Ok(());
    }
    let reading = files::read_documents(text, |document, follows_bad_lines| {
        if follows_bad_lines {
            replay.note_lost_line();
        }
        replay.read(document);
    });
    passed_over.add_lines(&log.path, reading.bad_lines);
    Ok(reading.fault.map_or(Ok(()), Err)?)
}

fn price(text: &str) -> Result<(Option<String>, Amount)> {
    match text.rsplit_once('=') {
        Some((tool, usd)) => Ok((Some(tool.trim().to_owned()), dollars(usd)?)),
        None => Ok((None, dollars(text)?)),
    }
}
