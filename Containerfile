# An image for sessions in a container or on Kubernetes: gz-ia, git, tmux and an agent.
#
#   podman build -t gz-ia .
#   docker build -t gz-ia -f Containerfile .
#
# BASE is any image made from Debian 12, Ubuntu 24.04 or newer, such as one with your project's tools.
ARG BASE=node:22-slim
FROM $BASE
USER root

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates git python3-venv tini tmux $(command -v npm >/dev/null || echo npm) \
    && rm -rf /var/lib/apt/lists/*

# One npm package or several, such as "@openai/codex opencode-ai".
ARG AGENT=@anthropic-ai/claude-code
RUN npm install --global --prefix /usr/local --cache /tmp/npm $AGENT && rm -rf /tmp/npm

COPY . /tmp/gz-ia
RUN /usr/bin/python3 -m venv /opt/gz-ia \
    && /opt/gz-ia/bin/pip install --no-cache-dir /tmp/gz-ia \
    && ln -s /opt/gz-ia/bin/gz-ia /usr/local/bin/ \
    && rm -rf /tmp/gz-ia

# Kubernetes can tell that a user is not root only by its number. Some bases have given that one away.
RUN if taken=$(id -nu 1000 2>/dev/null); then userdel "$taken"; fi \
    && useradd --uid 1000 --create-home --shell /bin/bash agent
USER 1000
ENV HOME=/home/agent LANG=C.UTF-8
WORKDIR /home/agent
ENTRYPOINT ["tini", "--"]
CMD ["bash"]
