# tenstile's server, for a machine whose Tenstorrent kernel driver and hugepages are set up. It has never been built.
#
#   docker build --tag tenstile .
#   docker run --init --stop-timeout 60 --publish 127.0.0.1:8080:8080 \
#     --device /dev/tenstorrent --volume /dev/hugepages-1G:/dev/hugepages-1G --volume tenstile-models:/models \
#     tenstile --model sentence-transformers/all-MiniLM-L6-v2
#
# Add `--env TENSTILE_API_KEY` before you publish the port on another address. The image holds TT-Metalium 0.59, which
# needs firmware of its time. For a current SDK, install Tenstorrent's packages in place of micromamba: `tenstile sdk`
# then builds the worker against those.

FROM node:22-bookworm-slim

RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates cmake g++ make \
  && rm -rf /var/lib/apt/lists/*
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/micromamba

RUN install --directory --owner node --group node /app /models
USER node
WORKDIR /app
COPY --chown=node:node . .
RUN npm run setup \
  && npm prune --omit=dev --ignore-scripts \
  && node dist/cli/main.js sdk \
  && micromamba clean --all --yes

ENV HF_HOME=/models
EXPOSE 8080
HEALTHCHECK --start-period=10m \
  CMD ["node", "--eval", "fetch('http://127.0.0.1:8080/health').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["node", "dist/cli/main.js", "serve", "--host", "0.0.0.0", "--device", "tt:all"]
