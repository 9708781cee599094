name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

env:
  GH_TOKEN: ${{ github.token }}

jobs:
  build:
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - name: Build and push the image
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH"
          docker build -f deploy/Dockerfile -t "$image" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          test "$(docker run --rm "$image" --version)" = "lagtail ${GITHUB_REF_NAME#v}"
          docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$image"
      - name: Build the tarball
        run: |
          pip install --break-system-packages cargo-zigbuild==0.24.1 ziglang==0.17.1
          deploy/dist.sh
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: target/dist/lagtail-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {path: dist, merge-multiple: true}
      - name: Publish one image for both architectures, the chart and the release
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}" version="${GITHUB_REF_NAME#v}"
          docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create -t "$image:$version" "$image:$version-amd64" "$image:$version-arm64"
          sed -i -e "s|repository: lagtail|repository: $image|" \
            -e "s|runbookUrl: .*|runbookUrl: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs/runbook.md|" deploy/helm/lagtail/values.yaml
          helm package deploy/helm/lagtail --version "$version" --app-version "$version" --destination dist
          helm push "dist/lagtail-$version.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          (cd dist && sha256sum lagtail-* > SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" dist/* --generate-notes
