"""The relay between an app and its LLM API.

The request path moves bytes and nothing else: `proxy` admits a call, `relay` carries it, `pool`
holds the upstream's connections and `server` the client's. Bodies are copied on the way, within the
bounds of `copies`. Once the reply is out, `recorder` turns a sampled call's copies into a record,
and `publisher` takes it to the broker, by way of the `spool` while the broker does not answer.
Every hand-over is a bounded queue, and each sampled call ends as published or as a counted drop.
"""
