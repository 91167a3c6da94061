use super::*;
use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

/// A proxy for plain HTTP that knows one host by name.
fn proxy_to(host: &'static str, service: String) -> Service {
    Service::start(move |asked| match asked.path.strip_prefix(host) {
        Some(path) => {
            let headers = [("content-type", "application/json")];
            let got = request(
                &asked.method,
                &format!("{service}{path}"),
                &headers,
                String::from_utf8_lossy(&asked.body).into(),
            );
            Answer::new(got.status, got.header("content-type"), got.text.clone())
        }
        None => Answer::new(502, "text/plain", ""),
    })
}

/// A SOCKS 5 proxy that takes every name to mean this machine.
fn socks_proxy() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("socks5h://{}", listener.local_addr().unwrap());
    let relay = |mut client: TcpStream| {
        let mut reader = BufReader::new(client.try_clone()?);
        let mut take = |count: usize| {
            let mut bytes = vec![0; count];
            reader.read_exact(&mut bytes).map(|()| bytes)
        };
        take(2).and_then(|greeting| take(greeting[1].into()))?;
        client.write_all(&[5, 0])?;
        let port = take(5).and_then(|head| take(head[4].into())).and_then(|_| take(2))?;
        let mut server = TcpStream::connect(("127.0.0.1", u16::from_be_bytes([port[0], port[1]])))?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        let mut answers = server.try_clone()?;
        std::thread::spawn(move || std::io::copy(&mut answers, &mut client));
        std::io::copy(&mut reader, &mut server)
    };
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|client| drop(std::thread::spawn(move || relay(client))))
    });
    address
}

#[test]
fn telegram_and_the_model_are_reached_through_socks_from_the_config_or_the_environment() {
    for is_configured in [true, false] {
        let (mut club, proxy) = (Club::prepare("", ""), socks_proxy());
        let [model, telegram] =
            [&club.model.url, &club.telegram.url].map(|url| url.replace("127.0.0.1", "far.invalid"));
        let key = if is_configured { format!("proxy.url = '{proxy}'") } else { String::new() };
        club.configure(&format!("model.base_url = '{model}/v1'\ntelegram.api_url = '{telegram}'\n{key}"));
        if !is_configured {
            club.set_env("ALL_PROXY", &proxy);
        }
        club.started().ask(OWNER, &[]);
    }
}

#[test]
fn behind_a_proxy_a_private_address_is_still_fetched_only_when_it_is_allowed() {
    let club = Club::prepare("", "");
    let proxy = proxy_to("http://far.invalid", club.model.url.clone());
    let site = Service::start(|_| Answer::new(200, "text/plain", "the rota"));
    let mut club = club.started();
    for (allowed, expected) in [("", "private address"), ("'127.0.0.1'", "the rota")] {
        let model = "model.base_url = 'http://far.invalid/v1'";
        club.configure(&format!("{model}\nproxy.url = '{}'\nweb.allow_private = [{allowed}]", proxy.url));
        club.serve();
        let fetch = call("web_fetch", json!({"url": site.url}));
        assert!(club.say(OWNER, OWNER, &format!("open {}", site.url), &[fetch]).results()[0].contains(expected));
    }
    assert!(site.paths().len() == 1 && proxy.paths().iter().all(|path| path.starts_with("http://far.invalid")));
    club.configure("proxy.url = 'ftp://far.invalid'");
    assert!(club.fail(&["status"]).contains("proxy.url"));
}

#[test]
fn discovery_passes_over_ollamas_cloud_models_and_those_without_tools() {
    let ollama = Service::start(|asked| {
        let abilities =
            if asked.json()["model"] == "plain" { json!(["completion"]) } else { json!(["completion", "tools"]) };
        let models = json!([{"name": "big:cloud"}, {"name": "alias", "remote_host": "https://far.invalid"}, {"name": "plain"}, {"name": "able"}]);
        Answer::json(
            200,
            json!({"models": models, "capabilities": abilities, "message": {"content": "Here."}, "done": true}),
        )
    });
    let mut club = Club::prepare("", "");
    std::fs::write(club.home("config.toml"), "memory.embedder = 'none'").unwrap();
    club.set_env("OLLAMA_HOST", &ollama.url);
    assert_eq!(club.run(&["-p", "hello"]), "Here.");
    let chats: Vec<_> = ollama
        .asked
        .lock()
        .iter()
        .filter(|asked| asked.path == "/api/chat")
        .map(|asked| asked.json()["model"].take())
        .collect();
    assert_eq!(chats, ["able"]);
}
