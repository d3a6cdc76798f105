use std::net::TcpStream;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::run;
use crate::running::Server;

#[test]
fn a_budget_takes_one_command_and_outlives_the_server() {
    let data = TempDir::new().unwrap();
    let created = Server::start(&data).admin(&["budget", "create", "--usd", "$5", "--name", "researcher"]).text;
    assert!(created.contains("researcher") && created.contains("\nagent_"), "{created}");
    let server = Server::start(&data);
    let id = server.admin(&["budget", "list", "--json"]).json["budgets"][0]["budget_id"].take();
    let id = id.as_str().unwrap();
    assert_eq!(server.admin(&["budget", "update", id, "--max-calls", "3", "--json"]).json["calls"]["remaining"], 3);
    assert!(server.admin(&["budget", "revoke", id]).text.contains("revoked"));
    let unknown = server.admin(&["budget", "show", "nothing"]);
    assert!(unknown.status == 2 && unknown.errors.contains("no such budget"));
}

#[test]
fn a_list_joins_its_pages() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let key = std::fs::read_to_string(data.path().join("operator-key")).unwrap();
    for _ in 0..101 {
        server.post("/v1/invoke", key.trim(), r#"{"capability_id": "wallet.agent_budget.create"}"#);
    }
    assert_eq!(server.admin(&["budget", "list", "--json"]).json["budgets"].as_array().unwrap().len(), 101);
}

#[test]
fn a_person_reads_and_approves_a_call() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let token = server.admin(&["budget", "create", "--credits", "20", "--json"]).json["token"].take();
    let mut call = json!({"capability_id": "documents.document.ocr", "params": {"document_id": "d-7", "max_pages": 999}, "idempotency_key": "k"});
    let invoke = |call: &_| server.invoke(token.as_str().unwrap(), call);
    call["approval_id"] = invoke(&call)["error"]["approval_id"].take();
    let listed = server.admin(&["approval", "list"]).text;
    assert!(["d-7", "up to 10 credits", "Would read"].iter().all(|fact| listed.contains(fact)), "{listed}");
    assert!(server.admin(&["approval", "approve", call["approval_id"].as_str().unwrap()]).text.contains("approved"));
    assert_eq!(invoke(&call)["status"], "cleared");
}

#[test]
fn the_local_key_is_not_sent_to_another_machine() {
    assert!(run(&["budget", "list", "--url", "https://service.invalid"], "").errors.contains("set OPERATOR_KEY"));
    assert!(run(&["budget", "list", "--url", "http://service.invalid"], "").errors.contains("must use https"));
}

#[test]
fn a_client_that_sends_far_too_much_still_reads_its_413() {
    let data = TempDir::new().unwrap();
    assert_eq!(
        Server::start(&data).post("/check-request", "", &" ".repeat(8 << 20))["error"]["code"],
        "payload_too_large"
    );
}

#[test]
fn a_port_that_is_taken_is_named() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let second = run(&["serve", "--port", server.url.rsplit(':').next().unwrap(), "--data-dir", server.data], "");
    assert!(second.status == 2 && second.errors.contains("--port"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_it_cleanly_and_its_files_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let data = TempDir::new().unwrap();
    let mut server = Server::start(&data);
    let _idle = TcpStream::connect(server.address()).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", server.process.id())]).status().unwrap();
    assert!(server.process.wait().unwrap().success());
    for file in std::fs::read_dir(&data).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

/// The cause that a server logs under a limit of the shell's, once `strain` has reached that limit.
#[cfg(unix)]
fn fault_under(limit: &str, strain: impl FnOnce(&Server) -> Vec<TcpStream>) -> String {
    let data = TempDir::new().unwrap();
    let mut shell = Command::new("sh");
    let script = format!(r#"trap '' XFSZ; ulimit {limit}; exec "$0" "$@""#);
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_preflight")]).env_clear();
    let server = Server::start_with(shell, &data);
    let held_open = strain(&server);
    let fault = server.log_lines().find_map(|line| line["fault"].as_str().map(str::to_owned));
    drop(held_open);
    assert_eq!(server.admin(&["budget", "list"]).status, 0, "it goes on serving");
    fault.unwrap()
}

#[cfg(unix)]
#[test]
fn running_out_of_file_handles_is_logged() {
    let fault =
        fault_under("-n 40", |server| Vec::from_iter((0..60).map(|_| TcpStream::connect(server.address()).unwrap())));
    assert!(fault.contains("cannot accept a connection: Too many open files"), "{fault}");
}

#[cfg(unix)]
#[test]
fn a_store_that_cannot_grow_is_logged_with_its_cause() {
    let fault = fault_under("-f 1000", |server| {
        let (token, _) = server.new_budget("team");
        let mut answers = (0..1_000).map(|key| server.invoke(&token, &crate::running::reserve(key, "a", "model", 0.0)));
        assert!(answers.any(|answer| answer["error"]["code"] == "store_unavailable"));
        Vec::new()
    });
    assert!(fault.contains("disk"), "{fault}");
}
