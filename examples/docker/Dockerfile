# autoloop with Claude Code. Build the image `autoloop` first: see docs/docker.md.
FROM node:22-bookworm-slim AS agent
WORKDIR /agent
# The program is one binary, in the package for the platform. It needs no Node.js to run.
RUN npm install --ignore-scripts --prefix . @anthropic-ai/claude-code@2.1.358 \
    && cp "node_modules/@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude" .

FROM autoloop
COPY --from=agent /agent/claude /usr/local/bin/claude
