# Builds the application for each system. This workflow has not been run yet.
name: bundles
on:
  workflow_dispatch:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      # All that radiogui/cli/display.py lists: a library that is not here is not bundled.
      - if: runner.os == 'Linux'
        run: >
          sudo apt-get update && sudo apt-get install -y libegl1 libgl1 libdbus-1-3 libfontconfig1
          libglib2.0-0 libxkbcommon0 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1
          libxcb-randr0 libxcb-shape0 libxcb-sync1 libxcb-xfixes0 libxkbcommon-x11-0
      - if: runner.os == 'Windows'
        run: choco install -y innosetup
      - run: python installer/build.py
      - name: Run the main job from the bundle
        env:
          DIRECTORY: ${{ runner.os == 'macOS' && 'radiogui.app/Contents/MacOS' || 'radiogui' }}
        run: dist/$DIRECTORY/radiogui demo --report demo.pdf
      - uses: actions/upload-artifact@v4
        with:
          name: radiogui-${{ runner.os }}
          if-no-files-found: error
          path: |
            dist/*.tar.gz
            dist/*.exe
            dist/*.dmg
