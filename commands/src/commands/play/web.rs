//! Serves the page on loopback, with any player behind it.

use std::io::{IsTerminal, Read, Write};
use std::net::Ipv4Addr;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::json;
use sparring_arena::{Player, Turn, analysis};
use sparring_errors::bad_input;
use sparring_games::Game;
use sparring_player::web::{Page, Task};
use sparring_search::{Level, Stop};
use tiny_http::{HTTPVersion, Header, Method, Request, Response, Server};

use super::Arguments;
use super::screen::Screen;
use crate::console::Output;
use crate::{page, signals};

const MAX_REQUEST_BYTES: usize = 1 << 20;
/// How often Ctrl-C is looked for.
const POLL: Duration = Duration::from_millis(100);

/// A request with the whole of its body.
type Received = (Request, Vec<u8>);

pub fn serve<G: Game>(
    game: &G,
    player: &Player,
    arguments: &Arguments,
    start: &G::State,
    json: bool,
) -> Result<Output> {
    let stop = signals::watch()?;
    let mut agent = player.agent(game, 1, &stop)?;
    let port = arguments.port.unwrap_or(0);
    let server = Server::http((Ipv4Addr::LOCALHOST, port))
        .map_err(|error| bad_input!("cannot serve on port {port}: {error}; give another --port"))?;
    let port = server.server_addr().to_ip().map_or(port, |address| address.port());

    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(arguments.fen.as_ref().map(|_| ("fen", game.fen(start))));
    query.extend_pairs(arguments.side.map(|side| ("side", side.to_string().to_lowercase())));
    let url = format!("http://127.0.0.1:{port}/?{}", query.finish());
    let url = url.trim_end_matches('?');
    Screen::new(json).say(&format!("Play at {url}\nCtrl-C ends the server."));
    if std::io::stdin().is_terminal() {
        // Without a browser, the address above is enough.
        let _ = open::that_detached(url);
    }

    // The page takes its first level from this attribute, and has none to choose if it is empty.
    let level = player.has_own_search().then(|| player.level.unwrap_or(Level::TOP).to_string());
    let (received, requests) = channel();
    let (searches, waiting) = channel();
    std::thread::scope(|scope| {
        scope.spawn(|| listen(&server, port, received, &stop));
        scope.spawn(|| answer(game, requests, &level.unwrap_or_default(), searches, &stop));
        let mut page = Page::new(game);
        loop {
            let (request, body): Received = match waiting.recv_timeout(POLL) {
                Ok(search) => search,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let reply = page.respond(&body, &mut |line, task| {
                let (level, seed) =
                    if let Task::Move(level, seed) = task { (level, seed) } else { (None, 0) };
                agent.set_level(level);
                let position = line.position(game);
                let mut turn = Turn::untimed(0, line, &position, player.limit, seed);
                turn.is_played = matches!(task, Task::Move(..));
                analysis::answer(game, &mut *agent, &turn, &stop)
            });
            respond(request, 200, "application/json", reply);
        }
    });
    Ok(Output::new("The server has stopped.", json!({ "url": url })))
}

/// Gives each request a thread to arrive on, since its body may never end. Nothing waits for those threads.
fn listen(server: &Server, port: u16, received: Sender<Received>, stop: Stop<'_>) {
    while !stop() {
        let Ok(Some(request)) = server.recv_timeout(POLL) else { continue };
        let received = received.clone();
        // Without a thread the request is dropped, which tiny_http answers with an error.
        let _ = std::thread::Builder::new().spawn(move || receive(request, port, &received));
    }
}

fn receive(mut request: Request, port: u16, received: &Sender<Received>) {
    if !is_from_our_page(&request, port) {
        return respond(request, 403, "text/plain", "This page only answers itself.".into());
    }
    let mut body = Vec::new();
    match request.as_reader().take(MAX_REQUEST_BYTES as u64 + 1).read_to_end(&mut body) {
        // The receiver is gone only when the server stops.
        Ok(..=MAX_REQUEST_BYTES) => drop(received.send((request, body))),
        Ok(_) => respond(request, 413, "text/plain", "A request is at most 1 MB.".into()),
        Err(_) => respond(request, 400, "text/plain", "The request is cut short.".into()),
    }
}

/// Answers all but the searches, so that none of them delays a move on the board.
fn answer<G: Game>(
    game: &G,
    requests: Receiver<Received>,
    level: &str,
    searches: Sender<Received>,
    stop: Stop<'_>,
) {
    let mut rules = Page::new(game);
    while !stop() {
        let Ok((request, body)) = requests.recv_timeout(POLL) else { continue };
        let path = request.url().split('?').next().unwrap_or_default().trim_start_matches('/');
        let path = if path.is_empty() { "index.html" } else { path }.to_owned();
        match (request.method(), &*path) {
            (Method::Post, "search") => drop(searches.send((request, body))),
            (Method::Post, "rules") => {
                let reply =
                    rules.respond(&body, &mut |_, _| Err(anyhow!("the rules do not search")));
                respond(request, 200, "application/json", reply);
            }
            (_, "worker.js") => {
                respond(request, 200, "text/javascript", include_str!("forward.js").into())
            }
            _ => match page::FILES.iter().find(|(name, _)| *name == path) {
                Some(("index.html", text)) => {
                    let text = text.replace("<main>", &format!("<main data-level=\"{level}\">"));
                    respond(request, 200, "text/html", text);
                }
                Some(("style.css", text)) => respond(request, 200, "text/css", (*text).into()),
                Some((_, text)) => respond(request, 200, "text/javascript", (*text).into()),
                None => respond(request, 404, "text/plain", "There is no such file.".into()),
            },
        }
    }
}

/// Another site can make a browser call this port, under its own origin or its own host name.
fn is_from_our_page(request: &Request, port: u16) -> bool {
    let header = |name: &'static str| {
        request.headers().iter().find(|header| header.field.equiv(name)).map(|it| it.value.as_str())
    };
    let is_ours =
        |host: &str| ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{port}"));
    header("Host").is_some_and(is_ours)
        && header("Origin").is_none_or(|origin| origin.strip_prefix("http://").is_some_and(is_ours))
}

/// Answers in HTTP/1.0, so that the browser closes the connection. In a burst, tiny_http may queue a
/// connection until another has closed, and it drops a `Connection` header.
fn respond(request: Request, status: u16, kind: &str, text: String) {
    let mut response = Response::from_data(text).with_status_code(status);
    let kind = format!("{kind}; charset=utf-8");
    let headers = [("Content-Type", &*kind), ("Cache-Control", "no-store")];
    let headers = headers.into_iter().flat_map(|(name, value)| Header::from_bytes(name, value));
    headers.for_each(|header| response.add_header(header));
    let is_head = *request.method() == Method::Head;
    let mut writer = request.into_writer();
    // A browser that has gone needs no answer.
    let _ = response.raw_print(&mut writer, HTTPVersion(1, 0), &[], is_head, None);
    let _ = writer.flush();
}
