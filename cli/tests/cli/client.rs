//! The client library, against a real server behind a proxy that fails.

use std::net::SocketAddr;

use preflight_catalog::{Currency, Decimal, Taken};
use preflight_client::{Client, ClientError, Reserve};
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

use crate::running::Server;

#[derive(Clone, Copy)]
enum Fault {
    LoseReply,
    Throttle,
}

/// Spoils one connection with each fault, and passes the later ones on.
async fn proxy(server: &Server<'_>, faults: &'static [Fault]) -> SocketAddr {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), server.address().to_owned());
    let (address, mut faults) = (listener.local_addr().unwrap(), faults.iter());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(&target).await.unwrap();
            match faults.next() {
                None => _ = tokio::spawn(async move { copy_bidirectional(&mut client, &mut server).await }),
                Some(Fault::LoseReply) => {
                    let (mut reply, mut request) = server.split();
                    tokio::select! {
                        _ = copy(&mut client, &mut request) => {}
                        _ = reply.read_u8() => {}
                    }
                }
                Some(Fault::Throttle) => {
                    client.read_u8().await.unwrap();
                    let reply = "HTTP/1.1 429 Too Many Requests\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
                    client.write_all(reply.as_bytes()).await.unwrap();
                    _ = copy(&mut client, &mut tokio::io::sink()).await;
                }
            }
        }
    });
    address
}

fn usd(amount: &str) -> Taken {
    Taken { amount: Decimal(amount.parse().unwrap()), currency: Currency::Usd }
}

fn client(address: impl std::fmt::Display, token: &str) -> Client {
    Client::new(format!("http://{address}").parse().unwrap(), token).as_agent("ada")
}

#[tokio::test]
async fn lost_replies_and_throttling_take_one_hold_and_charge_once() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let (token, _) = server.new_budget("team");
    let reserve = Reserve::new(usd("0.5"), "model").unwrap();
    let failing = client(proxy(&server, &[Fault::LoseReply, Fault::Throttle]).await, &token);
    let hold = failing.reserve(&reserve).await.unwrap();
    assert_eq!(failing.reserve(&reserve).await.unwrap(), hold);
    client(proxy(&server, &[Fault::LoseReply]).await, &token).commit(&hold, usd("0.123456789")).await.unwrap();
    let rows = server.admin(&["budget", "report", "team", "--csv"]).text;
    assert_eq!(rows.lines().nth(1), Some("ada,1,0.123456789,0,0,0"));
}

#[tokio::test]
async fn a_call_that_costs_nothing_waits_for_a_person_and_is_given_back() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let token = server.admin(&["budget", "create", "--name", "no dollars", "--json"]).json["token"].take();
    let client = client(server.address(), token.as_str().unwrap());
    let reserve = Reserve::new(usd("0"), "send_email").unwrap().needing_approval(json!(["any", {"json": null}]));
    let Err(ClientError::Refused(refusal)) = client.reserve(&reserve).await else { panic!("it was not refused") };
    let approval_id = refusal.approval_id.unwrap();
    assert_eq!(server.admin(&["approval", "approve", &approval_id]).status, 0);
    let hold = client.reserve(&reserve.with_approval(&approval_id)).await.unwrap();
    client.release(&hold).await.unwrap();
    assert_eq!(server.admin(&["budget", "holds", "no dollars", "--json"]).json, json!({"holds": []}));
}
