# deploy/release defines the image's files, and reads its settings from the last stage here.
# So it builds the same image as this file does, with no daemon.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN go run ./deploy/release -version "$VERSION" -files /image

FROM scratch
COPY --from=build /image/root /
COPY --from=build --chown=65532:65532 /image/user /
USER 65532:65532
# The key for hashed ids is made here, so that it lasts as long as the data.
ENV XDG_CONFIG_HOME=/data/config
VOLUME /data
EXPOSE 7450
ENTRYPOINT ["/precept"]
CMD ["serve", "--listen", ":7450", "--data", "/data"]
