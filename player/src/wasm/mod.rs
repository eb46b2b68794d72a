//! The WebAssembly module's interface: one buffer that carries a request in and its reply out.
//!
//! `no_mangle` is unsafe only if a name clashes, and these are the module's only exports.

mod responder;

use std::cell::RefCell;

use self::responder::Responder;
use crate::web::refusal;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static RESPONDER: RefCell<Option<Responder>> = const { RefCell::new(None) };
}

/// Makes the buffer `length` bytes long, keeping its contents, and says where it is.
#[unsafe(no_mangle)]
extern "C" fn sparring_buffer(length: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(length, 0);
        buffer.as_mut_ptr()
    })
}

/// Replaces the buffer by the reply to it, and returns its length. The first request is the
/// network's file.
#[unsafe(no_mangle)]
extern "C" fn sparring_call() -> usize {
    let request = BUFFER.take();
    let reply = RESPONDER.with_borrow_mut(|responder| match responder {
        Some(respond) => respond(&request),
        None => match responder::responder(&request) {
            Ok(made) => {
                *responder = Some(made);
                "{}".into()
            }
            Err(error) => refusal(&error),
        },
    });
    let length = reply.len();
    BUFFER.set(reply.into_bytes());
    length
}
