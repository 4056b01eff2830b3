"""A guest program that runs the code that it is sent, and sends back its `result`."""


def main(channel):
    names = {"channel": channel}
    exec(channel.receive(), names)
    channel.send(names.get("result"))
