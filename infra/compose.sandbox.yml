# Lets workers make the shell's sandbox, at the price of a looser container. See docs/security.md.
# docker compose -f docker-compose.yml -f infra/compose.sandbox.yml up --detach
services:
  worker:
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    environment: { TASKHERD_SHELL: sandbox }
