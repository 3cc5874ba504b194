FROM node:24-bookworm-slim AS build
WORKDIR /build
COPY . .
RUN node scripts/setup.mjs && npm prune --omit=dev --ignore-scripts --no-audit --no-fund && rm -rf node_modules/@taskherd

FROM node:24-bookworm-slim
# tini reaps the processes of killed commands. The rest is the shell's sandbox, and what agents expect to find in it.
RUN apt-get update && apt-get install -y --no-install-recommends tini bubblewrap socat ca-certificates curl git ripgrep \
  && rm -rf /var/lib/apt/lists/* && install -d -o node -g node -m 700 /data \
  && ln -s /app/dist/bin.js /usr/local/bin/taskherd
WORKDIR /app
COPY --from=build /build/package.json package.json
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
ENV NODE_ENV=production HOST=0.0.0.0 TASKHERD_DATA_DIR=/data
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
VOLUME /data
EXPOSE 7373
ENTRYPOINT ["tini", "--", "taskherd"]
CMD ["start"]
