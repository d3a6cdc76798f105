//! An authorization that we refused, or never settled, stays good. These are the ways in which it could pay twice.

use crate::world::buyer::*;
use crate::world::wire::Fault;
use crate::world::{World, wait};

#[tokio::test(start_paused = true)]
async fn a_new_signature_is_not_settled_if_the_refused_one_has_landed() {
    for (id, collects_first) in [(None, false), (None, true), (Some(ID), false), (Some(ID), true)] {
        let world = World::new(&[]);
        let refused = world.sign(id);
        world.leave_refused(&refused).await;
        world.submit(&refused);
        if collects_first {
            assert_eq!(world.instance().collect().await["sold"], 1);
        }
        assert_eq!((world.instance().pay(&world.sign(id)).await.status, world.count("settle")), (200, 0));
        wait(400).await;
        assert_eq!(world.audit().await.unwrap(), ["paid"]);
    }
}

#[tokio::test(start_paused = true)]
async fn nor_while_the_chain_shows_that_it_is_spent_and_not_yet_how() {
    let world = World::new(&[]);
    let refused = world.sign(None);
    world.leave_refused(&refused).await;
    world.chain.lock().unwrap().log_lag = 20;
    world.submit(&refused);
    assert_eq!(world.instance().pay(&world.sign(None)).await.brief(), PENDING);
    wait(20).await;
    assert_eq!((world.instance().pay(&world.sign(None)).await.status, world.transfers()), (200, 1));
}

#[tokio::test(start_paused = true)]
async fn a_chain_that_is_down_does_not_hold_up_a_refused_buyer() {
    let world = World::new(&[]);
    world.leave_refused(&world.sign(None)).await;
    world.break_calls([("chain", Fault::Hang)]);
    assert_eq!(world.instance().pay(&world.sign(None)).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn a_refused_header_that_is_sent_again_shares_the_answer_that_its_successor_bought() {
    for id in [None, Some(ID)] {
        let world = World::new(&[]);
        let refused = world.sign(id);
        world.leave_refused(&refused).await;
        let bought = world.instance().pay(&world.sign(id)).await;
        let again = world.instance().pay(&refused).await;
        assert_eq!((again.status, again.header("payment-response")), (200, bought.header("payment-response")));
        assert_eq!(world.transfers(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_successor_is_not_settled_again_once_the_refused_one_has_paid() {
    let world = World::new(&[]);
    let (refused, successor) = (world.sign(None), world.sign(None));
    world.leave_refused(&refused).await;
    world.leave_unknown(&successor, Fault::LoseRequest).await;
    world.submit(&refused);
    world.instance().collect().await;
    assert_eq!((world.instance().pay(&successor).await.status, world.count("settle")), (200, 0));
    wait(400).await;
    assert_eq!(world.audit().await.unwrap(), ["paid"]);
}

#[tokio::test(start_paused = true)]
async fn one_that_lands_after_its_successor_is_owed_back_whoever_finds_it_and_however_late() {
    for (id, is_resent, delay) in [(None, false, 0), (Some(ID), false, 0), (None, true, 0), (None, false, 3 * 86_400)] {
        let world = World::new(&[]);
        let refused = world.sign(id);
        world.leave_refused(&refused).await;
        assert_eq!(world.instance().pay(&world.sign(id)).await.status, 200);
        world.submit(&refused);
        wait(delay).await;
        if is_resent {
            assert_eq!(world.instance().pay(&refused).await.status, 200);
        }
        assert_eq!(world.audit().await.unwrap(), ["owed_back", "paid"]);
        let [owed] = &world.instance().payments("owed_back=true").await[..] else { panic!() };
        assert_eq!(owed["nonce"], authorization(&refused)["nonce"]);
    }
}

#[tokio::test(start_paused = true)]
async fn so_is_a_successor_that_lands_second_and_a_follower_that_lands_at_all() {
    let world = World::new(&[]);
    let (refused, successor, follower) = (world.sign(Some(ID)), world.sign(Some(ID)), world.sign(Some(ID)));
    world.leave_refused(&refused).await;
    world.leave_unknown(&successor, Fault::LandLate(60)).await;
    world.submit(&refused);
    world.instance().collect().await;
    let shared = world.instance().pay(&follower).await;
    world.submit(&follower);
    wait(60).await;
    assert_eq!(world.audit().await.unwrap(), ["owed_back", "owed_back", "paid"]);
    assert_eq!(world.instance().pay(&follower).await.header("payment-response"), shared.header("payment-response"));
}

#[tokio::test(start_paused = true)]
async fn one_whose_claim_was_given_up_and_that_lands_alone_is_a_sale() {
    let (world, mut lost) = (World::new(&[]), vec![Fault::LoseRequest; 3]);
    let payment = world.sign(None);
    world.inject(move |call| lost.pop_if(|_| call == "table TransactWriteItems"));
    assert_eq!(world.instance().pay(&payment).await.brief(), "503 payment_unavailable");
    world.submit(&payment);
    assert_eq!(world.audit().await.unwrap(), ["paid"]);
}

#[tokio::test(start_paused = true)]
async fn one_whose_id_has_passed_to_another_request_is_owed_back_and_leaves_that_purchase_alone() {
    let world = World::new(&[]);
    let (refused, other) = (world.sign(Some(ID)), world.sign(Some(ID)));
    world.leave_refused(&refused).await;
    world.break_calls([("settle", Fault::LoseRequest)]);
    assert_eq!(world.instance().pay_for(&proposal("other"), &other).await.brief(), PENDING);
    world.break_calls([]);
    world.submit(&refused);
    assert_eq!(world.instance().collect().await["owed_back"], 1);
    assert_eq!(world.instance().pay_for(&proposal("other"), &other).await.status, 200);
    assert_eq!(world.audit().await.unwrap(), ["owed_back", "paid"]);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_payment_that_is_sent_again_under_a_paid_id_is_still_resolved() {
    let world = World::new(&[]);
    assert_eq!(world.instance().pay(&world.sign(Some(ID))).await.status, 200);
    let payment = world.sign(None);
    world.leave_unknown(&payment, Fault::LoseReply).await;
    let renamed = edited(payment, "/extensions/payment-identifier/info/id", ID);
    assert_eq!(world.instance().pay(&renamed).await.status, 200);
    assert_eq!(world.audit().await.unwrap(), ["paid", "paid"]);
}
