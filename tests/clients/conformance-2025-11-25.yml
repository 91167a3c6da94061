# It warns when a server keeps no sessions, and circlet keeps none: each request's own token says who calls.
server:
  - server-sse-multiple-streams
