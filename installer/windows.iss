; Inno Setup's recipe, run by build.py. It needs version 6.3 or later, and has not been run yet.
[Setup]
AppId=radiogui
AppName=radiogui
AppVersion={#Version}
DefaultDirName={autopf}\radiogui
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
LicenseFile=..\LICENSE
SetupIconFile=..\build\work\radiogui\radiogui.ico
UninstallDisplayIcon={app}\radiogui-window.exe

[InstallDelete]
; An upgrade must not leave the last version's libraries among the new.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "..\dist\radiogui\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion
Source: "..\build\work\radiogui\NOTICES.txt"; DestDir: "{app}"

[Icons]
Name: "{autoprograms}\radiogui"; Filename: "{app}\radiogui-window.exe"

[Run]
Filename: "{app}\radiogui-window.exe"; Description: "Open radiogui"; Flags: postinstall nowait skipifsilent
