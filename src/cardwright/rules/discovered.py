"""Rules that only discovery applies, since they depend on the route or on the caller."""

from cardwright.findings import Rule

OLD_CARD_PATH = Rule(
    id="old-card-path",
    severity="warning",
    summary="At discovery: the card is only at the path that A2A used before 0.3.",
    hint="Serve it at /.well-known/agent-card.json too.",
    spec="8.2",
    example="GET /.well-known/agent-card.json: 404; GET /.well-known/agent.json: 200",
)
CONTENT_TYPE = Rule(
    id="content-type",
    severity="warning",
    summary="At discovery: the card is not served as JSON.",
    hint="Serve it with Content-Type: application/json.",
    spec="14.3",
    example="Content-Type: text/plain",
)
ADDRESS_REFUSED = Rule(
    id="address-refused",
    severity="warning",
    summary="At discovery: the card names a destination that the caller's address rules refuse.",
    hint="If you trust it, allow it with --allow-host or allow_hosts.",
    spec="13.4",
    example="a public agent whose interface is http://10.0.0.7/a2a",
)
UNSUPPORTED_EXTENSION = Rule(
    id="unsupported-extension",
    severity="warning",
    summary="At discovery: the agent requires an extension that the caller did not list as supported.",
    hint="The agent will refuse calls without it. If you support it, say so with --extension.",
    spec="4.6.3",
    example='an extension with "required": true',
)
OTHER_ORIGIN = Rule(
    id="redirected-origin",
    severity="warning",
    summary="At discovery: a redirect led to another origin, so the card must pass that one's trust rules too.",
    hint="Serve the card from the origin that callers ask, or give them the final URL.",
    spec="8.2",
    example="302 from https://acme.dev to https://cdn.acme.dev",
)
PIN_CHANGED = Rule(
    id="pin-changed",
    severity="warning",
    summary="At discovery: a pinned card has changed, and the policy lets changes through with a warning.",
    hint="Review the change with `cardwright pin check`, then `cardwright pin approve` it.",
    spec="8.6",
    example='a new endpoint, under on_change = "warn"',
)
