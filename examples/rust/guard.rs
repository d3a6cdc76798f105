//! Guards a paid search in the agent's own process: no server and no fee.

use std::error::Error;
use std::time::{Duration, Instant};

use preflight_guard::{Policy, Settings, SharedGuard};

fn main() -> Result<(), Box<dyn Error>> {
    let guard = SharedGuard::new(Policy::default().budget_usd("0.02".parse()?), Instant::now);
    let settings = Settings::default().price_usd("0.008".parse()?).read_only(true).reuse(Duration::from_secs(300));
    let search = guard.tool("search", settings);

    for query in ["rust", "rust", "lambda", "x402"] {
        match guard.call(&search, query, || web_search(query)) {
            Ok(answer) => println!("{} {}", answer.result?, answer.note.unwrap_or_default()),
            Err(refusal) => println!("{refusal}"),
        }
    }
    println!("Spent ${}, saved ${}.", guard.totals().spent_usd, guard.totals().saved_usd);
    Ok(())
}

/// Stands for a call to a provider.
fn web_search(query: &str) -> Result<String, std::io::Error> {
    Ok(format!("Ten pages about {query}."))
}
