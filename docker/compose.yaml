# From the repository's root:
#   MODEL=$PWD/my-model QUERY2BOX_API_KEYS=... docker compose -f docker/compose.yaml up --build
name: query2box

services:
  query2box:
    image: query2box
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      QUERY2BOX_API_KEYS: ${QUERY2BOX_API_KEYS:?set it to one or more secret keys}
      QUERY2BOX_WORKERS: ${QUERY2BOX_WORKERS:-2}
      QUERY2BOX_WATCH: "true"
    volumes:
      - type: bind
        source: ${MODEL:?set it to the absolute path of a model folder}
        target: /model
        read_only: true
    ports:
      - "127.0.0.1:8000:8000"  # put a proxy with TLS in front before opening this up
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s
    logging:
      driver: local  # which rotates
