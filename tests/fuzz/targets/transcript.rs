//! Any bytes replay, the counts add up, and the suggested policy can be read and reuses nothing wrongly.
#![no_main]

use preflight_catalog::Catalog;
use preflight_engine::{Amount, ReasonCode};
use preflight_guard::Policy;
use preflight_replay::{Documents, Findings, Mode, Prices, Replay, Tools};

fn replay(input: &[u8], mode: Mode) -> Findings {
    let mut replay = Replay::new(Tools::new(mode, Catalog::default(), &["get_order".into()]));
    let mut documents = Documents::default();
    for line in input.split_inclusive(|byte| *byte == b'\n') {
        documents.push(line).iter().for_each(|document| replay.read(document));
    }
    documents.finish().iter().for_each(|document| replay.read(document));
    replay.finish(&Prices { given: vec![(None, Amount::MAX)], fee: Amount::MAX })
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let total = replay(input, Mode::ReadOnly).summary.total;
    assert!(total.wrong_skips <= total.skipped && total.skipped + total.advised + total.unjudged <= total.calls);

    let policy = Policy::from_toml(&replay(input, Mode::Suggest).policy.unwrap(), &Catalog::default()).unwrap();
    let summary = replay(input, Mode::Policy(policy)).summary;
    assert_eq!(summary.total.calls, total.calls);
    assert!(summary.first_wrong_skips.iter().all(|skip| skip.reasons != [ReasonCode::FreshPriorResult]));
});
