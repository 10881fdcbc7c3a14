# The same addon and emulator as CMakeLists.txt builds, for machines without CMake.
{
  "variables": {
    "list": "node scripts/list-sources.js",
    "shared_flags": ["-std=c++20", "-O2", "-Wall", "-Wextra", "-Wno-psabi", "-ffp-contract=off", "-fno-math-errno"],
    "avx2_flags": ["-mavx2", "-mfma", "-mf16c"],
    "avx512_flags": ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma", "-mf16c", "-w"],
  },
  "target_defaults": {
    "include_dirs": ["native"],
    "cflags!": ["-O3", "-fno-omit-frame-pointer"],
    "cflags_cc!": ["-fno-exceptions", "-fno-rtti", "-std=gnu++17"],
    "cflags_cc": ["<@(shared_flags)"],
    "xcode_settings": {
      "CLANG_CXX_LANGUAGE_STANDARD": "c++20",
      "GCC_ENABLE_CPP_EXCEPTIONS": "YES",
      "GCC_ENABLE_CPP_RTTI": "YES",
      "OTHER_CPLUSPLUSFLAGS": ["<@(shared_flags)"],
    },
    "target_conditions": [["_type!='executable'", {"cflags_cc": ["-fvisibility=hidden"]}]],
  },
  "targets": [
    {
      "target_name": "tenstile",
      "sources": ["<!@(<(list) native/addon native/host native/layout native/cpu native/supervisor)"],
      "include_dirs": ["<!(node -p \"require('node-addon-api').include_dir\")"],
      "defines": ["NAPI_VERSION=8", "NAPI_CPP_EXCEPTIONS", "NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS", "TENSTILE_WITH_BASELINE"],
      "dependencies": ["baseline"],
      "conditions": [
        ["OS=='linux'", {"ldflags": ["-Wl,-z,nodelete"]}],
        ["target_arch=='x64'", {"defines": ["TENSTILE_WITH_AVX2", "TENSTILE_WITH_AVX512"], "dependencies": ["avx2", "avx512"]}],
        ["target_arch=='arm64'", {"defines": ["TENSTILE_WITH_NEON"], "dependencies": ["neon"]}],
      ],
    },
    {
      "target_name": "baseline",
      "type": "static_library",
      "sources": ["<!@(<(list) --simd native)"],
      "defines": ["TENSTILE_ISA=baseline"],
    },
  ],
  "conditions": [
    ["target_arch=='x64'", {
      "targets": [
        {
          "target_name": "avx2",
          "type": "static_library",
          "sources": ["<!@(<(list) --simd native)"],
          "defines": ["TENSTILE_ISA=avx2", "TENSTILE_AVX2"],
          "cflags_cc": ["<@(avx2_flags)"],
          "xcode_settings": {"OTHER_CPLUSPLUSFLAGS": ["<@(avx2_flags)"]},
        },
        {
          "target_name": "avx512",
          "type": "static_library",
          "sources": ["<!@(<(list) --simd native)"],
          "defines": ["TENSTILE_ISA=avx512", "TENSTILE_AVX512"],
          "cflags_cc": ["<@(avx512_flags)"],
          "xcode_settings": {"OTHER_CPLUSPLUSFLAGS": ["<@(avx512_flags)"]},
        },
      ],
    }],
    ["target_arch=='arm64'", {
      "targets": [
        {
          "target_name": "neon",
          "type": "static_library",
          "sources": ["<!@(<(list) --simd native)"],
          "defines": ["TENSTILE_ISA=neon", "TENSTILE_NEON"],
        },
      ],
    }],
    ["OS=='linux'", {
      "targets": [
        {
          "target_name": "tenstile-emulator",
          "type": "executable",
          "sources": ["<!@(<(list) native/emulator native/worker)"],
          "include_dirs": ["native/emulator/include"],
          "ldflags": ["-rdynamic"],
          "libraries": ["-ldl"],
        },
      ],
    }],
  ],
}
