//! A browser or a store that takes its time. Both are mocks on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tiny_http::{Header, Method, Response, Server};

use crate::workspace::{BINARY, TINY, Workspace, signal, stderr, succeeded};

#[test]
fn the_page_is_served_while_the_body_of_a_request_never_ends() {
    let workspace = Workspace::new();
    let mut server = workspace.spawn("play mcts,sims=2 --game clobber --web");
    let mut said = String::new();
    let mut screen = BufReader::new(server.stdout.take().unwrap());
    screen.read_line(&mut said).unwrap();
    let host = said.trim().trim_start_matches("Play at http://").trim_end_matches('/');
    let send = |request: String| {
        let mut stream = TcpStream::connect(host).unwrap();
        // The limit only turns a hang into a failure.
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    };
    let _stalled = [host, "another.site"].map(|host| {
        send(format!("POST /rules HTTP/1.1\r\nHost: {host}\r\nContent-Length: 9999\r\n\r\n{{"))
    });
    for _ in 0..3 {
        let mut status = [0; 12];
        send(format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n")).read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.0 200");
    }
    signal(&server, libc::SIGINT);
    assert!(server.wait().unwrap().success());
}

#[test]
fn an_upload_may_take_longer_than_a_small_request() {
    let workspace = Workspace::new();
    let bucket = Server::http("127.0.0.1:0").unwrap();
    let uploads = AtomicUsize::new(0);
    let output = std::thread::scope(|scope| {
        scope.spawn(|| {
            for request in bucket.incoming_requests() {
                let is_put = *request.method() == Method::Put;
                if is_put && request.url().ends_with("weights.safetensors") {
                    uploads.fetch_add(1, Ordering::Relaxed);
                    std::thread::sleep(Duration::from_secs(3));
                }
                let is_listing = request.url().contains("list-type");
                let response =
                    Response::from_string(if is_listing { "<ListBucketResult/>" } else { "" })
                        .with_status_code(if is_put || is_listing { 200 } else { 404 })
                        .with_header(Header::from_bytes("ETag", "\"1\"").unwrap());
                let _ = request.respond(response);
            }
        });
        let train = format!("train clobber:4x4 --store s3://bucket/run --games 0 {TINY}");
        let mut learner = workspace.program(BINARY, &train);
        learner.env("AWS_ENDPOINT_URL", format!("http://{}", bucket.server_addr()));
        learner.env("AWS_ACCESS_KEY_ID", "mock").env("AWS_SECRET_ACCESS_KEY", "mock");
        // This stands for the 30 seconds of a small request.
        let output = learner.env("AWS_TIMEOUT", "2s").output().unwrap();
        bucket.unblock();
        output
    });
    let said = stderr(&succeeded(output));
    assert!(!said.contains("trying again"), "{said}");
    assert_eq!(uploads.into_inner(), 1);
}
