# From the top of the repository: docker build -f deploy/Dockerfile -t repnode .
# No container engine has built this yet. .ci/deploy runs its go build and its entry point without one.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-X main.version=$VERSION" -o out/repnode ./cmd/repnode && mkdir -p out/run/repnode

FROM scratch
COPY --from=build /src/out/repnode /repnode
COPY --from=build --chown=65532:65532 /src/out/run /run
USER 65532:65532
# The bridge's socket is made here, so this is the volume to share with the game.
WORKDIR /run/repnode
EXPOSE 7777/udp
ENTRYPOINT ["/repnode"]
CMD ["serve"]
