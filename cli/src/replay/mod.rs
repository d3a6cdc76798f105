//! `preflight replay`: runs the tool calls of real transcripts through the guard, to see whether asking pays.

mod table;

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressStyle};
use preflight_engine::{Amount, Estimate};
use preflight_replay::{Prices, Replay, Tools};
use serde_json::Value;

use crate::terminal::{self, dollars};

#[derive(Args)]
pub struct ReplayArgs {
    /// OpenAI-style or Anthropic-style transcripts, as JSON or JSON Lines. `-` is standard input.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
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
        let mut tools = Tools::new(self.read_only);
        if let Some(path) = &self.tools {
            read_documents(path, |document| tools.learn_from_list(&document))?;
            ensure!(!tools.is_empty(), "{} defines no tools: expected the result of tools/list", path.display());
        }
        let mut replay = Replay::new(tools);
        for path in &self.files {
            read_documents(path, |document| replay.read(&document))?;
            ensure!(
                replay.end_file(),
                "{} holds no chat messages in the OpenAI or the Anthropic style",
                path.display()
            );
        }
        let has_prices = !self.price.is_empty();
        let summary = replay.summarize(&Prices { given: self.price, fee: self.fee });
        if self.json { terminal::print_json(&summary) } else { table::print_summary(&summary, has_prices) }
    }
}

/// Hands over each JSON value in a file as it is read, so JSON Lines need the memory of one line.
fn read_documents(path: &Path, mut take: impl FnMut(Value)) -> Result<()> {
    let progress = progress_bar(path);
    let bytes = progress.wrap_read(terminal::open(path)?);
    let text: Box<dyn Read> =
        Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes));
    let mut documents = serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, text)).into_iter();
    let result = documents.try_for_each(|document| document.map(&mut take));
    progress.finish_and_clear();
    result.with_context(|| format!("cannot read {} as JSON or JSON Lines", path.display()))
}

/// Drawn on standard error, and only on a terminal.
fn progress_bar(path: &Path) -> ProgressBar {
    let (bar, template) = match path.metadata().ok().filter(|file| file.is_file()) {
        Some(file) => (ProgressBar::new(file.len()), "{bar:30} {bytes} of {total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{bytes} read"),
    };
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn price(text: &str) -> Result<(Option<String>, Amount)> {
    match text.rsplit_once('=') {
        Some((tool, usd)) => Ok((Some(tool.trim().to_owned()), dollars(usd)?)),
        None => Ok((None, dollars(text)?)),
    }
}
